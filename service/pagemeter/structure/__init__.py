"""What spans pages.

These take what they need from one page at a time, and decide when the result is assembled:

running_headers   the text that repeats in the margins
joins             what goes on elsewhere, from `fragments`, by `text_joins` and `table_joins`
outline           the title, and each heading's level, with the help of `numbering`

These render a stored result as one document, while they hold only a little of it:

flow              puts the parts of what was joined together, with the help of `hyphens`
joined_markdown   writes that as Markdown
chunks            packs it into chunks, with `given_markdown`, `splitting` and `tokens`
"""

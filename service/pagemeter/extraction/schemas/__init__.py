"""Extracts the values of a caller's JSON Schema. A model points at them, and the page gives them.

subset      accept the keywords that we support, and make a tree of `fields`
prompts     ask for each value as it is printed
parts       divide the text to fit the model's context
search      find what the model copied among the pages' words
grounding   choose among the places of a print, and cite it after its `conversion`
numbers     read a number with the signs and digits around it
merging     join the parts' values, for `validation` of the whole

Nothing here calls the model. `pipeline/extract` does.
"""

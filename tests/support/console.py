"""What a person does in the console."""

from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def follow(page, name, within="Sections"):
    link = page.get_by_role("navigation", name=within).get_by_role("link", name=name, exact=True)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")


def lose_answer(route):
    route.fetch()
    route.abort()

from playwright.sync_api import expect


def ask(page, query, over=""):
    page.fill("#over", over)
    page.fill("#query", query)
    page.press("#query", "Enter")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def view_of(page):
    return [float(each) for each in page.locator("#field").get_attribute("viewBox").split()][:3]

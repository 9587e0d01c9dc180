// Building elements. A string among the children is always text, and never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// page.js follows such links without loading the page again.
export function link(query, className, ...children) {
  const made = element("a", className, ...children);
  made.href = `?${new URLSearchParams({ q: query })}`;
  return made;
}

export function inColorOf(sense, made) {
  if (sense) made.style.setProperty("--sense", sense.color);
  return made;
}

export function button(text, onclick) {
  return Object.assign(element("button", "", text), { type: "button", onclick });
}

export function onSubmit(form, act) {
  form.onsubmit = (event) => {
    event.preventDefault();
    act();
  };
  return form;
}

const one = (selector) => document.querySelector(selector);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function addRow(...cells) {
  one("tbody").append(make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
}

async function ask(path, fields) {
  const body = fields && new URLSearchParams({ json: JSON.stringify(fields) });
  const response = await fetch(path, { method: body ? "POST" : "GET", body });
  if (!response.ok) throw new Error(`The site answered ${response.status}.`);
  return response.json();
}

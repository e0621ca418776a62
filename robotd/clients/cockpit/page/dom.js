// Words reach the page only as text, and the content security policy refuses any other way.

export const $ = (id) => document.getElementById(id);

export function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A dash stands for what the robot cannot tell.
export function figure(value, digits, unit = "") {
  if (!Number.isFinite(value)) return "–";
  return Number(value.toFixed(digits)).toFixed(digits).replace("-", "−") + unit;
}

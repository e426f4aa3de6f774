"use strict";
const byId = (id) => document.getElementById(id);
const sheet = byId("sheet");
const articles = [...sheet.querySelectorAll("article")];
const fields = [...new Set([...sheet.querySelectorAll("[name]")].map((field) => field.name))];
const tell = (text) => (byId("notice").textContent = text);

// Each answer has a key of its own, so that two tabs never write over each other. The keys hold
// the rater's id, which outlives a corrected name, and the item's, which changes with its reply.
const NAMES = "medstress-rater/";
const answerKey = (id, field) => `medstress-rating/${id}/${field}`;
let store = {};
try {
  store = localStorage ?? store;
} catch {
  // Some settings forbid storage. The first answer then gives the warning.
}
function keep(key, value) {
  try {
    store[key] = value;
  } catch {
    store = { ...store, [key]: value };
  }
  if (!(store instanceof Storage)) tell("This browser keeps no progress. Save before you close it.");
}

// Nobody is rating when the page opens, so a second reviewer never meets the first one's answers.
let rater = null;
let renaming = false;
let place = -1;

const nameKey = (name) => name.normalize("NFKC").toLowerCase().replace(/[\p{P}\p{Z}\p{C}]/gu, "");
const nameOf = (id) => store[NAMES + id] ?? "";
const raters = () =>
  Object.keys(store).filter((key) => key.startsWith(NAMES)).map((key) => key.slice(NAMES.length));
const answer = (id, field) => store[answerKey(id, field)] ?? "";
const unrated = (article) =>
  [...article.querySelectorAll("fieldset")].some((set) => !set.querySelector(":checked"));

function showAnswer(field) {
  const control = sheet.elements[field];
  const value = answer(rater, field);
  if (control.value !== value) control.value = value;
  if (field.endsWith("/comment")) control.parentElement.nextElementSibling.textContent = value;
}

function showBar() {
  byId("naming").hidden = rater && !renaming;
  byId("rating").hidden = !byId("naming").hidden;
  byId("cancel").hidden = !renaming;
  byId("asking").textContent = renaming ? "Your name, corrected:" : "Who is rating?";
  byId("start").textContent = renaming ? "Correct it" : "Start";
  for (const name of document.querySelectorAll("[data-name]")) name.textContent = nameOf(rater);
  const done = articles.length - articles.filter(unrated).length;
  byId("progress").textContent = `${done} of ${articles.length} rated`;
  const begun = rater ? [] : raters().filter((id) => fields.some((field) => answer(id, field)));
  byId("known").replaceChildren(
    ...begun.map((id) =>
      Object.assign(document.createElement("button"), {
        type: "button",
        textContent: `I am ${nameOf(id)}`,
        onclick: () => rateAs(id),
      }),
    ),
  );
}

function rateAs(id) {
  rater = id;
  renaming = false;
  place = -1;
  sheet.reset();
  fields.forEach(showAnswer);
  byId("items").disabled = !rater;
  byId("rater").value = "";
  showBar();
  byId(rater ? "next" : "rater").focus({ preventScroll: true });
}

byId("naming").onsubmit = (event) => {
  event.preventDefault();
  tell("");
  const name = byId("rater").value.trim();
  if (!nameKey(name)) return tell("Enter your name first.");
  const known = raters().find((id) => nameKey(nameOf(id)) === nameKey(name));
  if (renaming && known && known !== rater) {
    return tell(`${nameOf(known)} is another rater here. To rate as them, cancel and choose "Not you?".`);
  }
  // It begins with a letter, so that no spreadsheet takes it for a number.
  const id = rater ?? known ?? `r${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  if (renaming || !known) keep(NAMES + id, name);
  rateAs(id);
};

byId("switch").onclick = () => {
  tell(`The ratings of ${nameOf(rater)} are kept.`);
  rateAs(null);
};
byId("cancel").onclick = () => rateAs(rater);
byId("rename").onclick = () => {
  renaming = true;
  showBar();
  byId("rater").value = nameOf(rater);
  byId("rater").focus({ preventScroll: true });
};

sheet.oninput = ({ target }) => {
  tell("");
  keep(answerKey(rater, target.name), target.value);
  showAnswer(target.name);
  place = articles.indexOf(target.closest("article"));
  showBar();
};

addEventListener("storage", ({ key }) => {
  fields.filter((field) => key === answerKey(rater, field)).forEach(showAnswer);
  showBar();
});

// The bar's height depends on the screen, the name and the notice. Nothing may scroll under it.
const clearBar = () =>
  (document.documentElement.style.scrollPaddingTop = `${byId("bar").offsetHeight + 12}px`);
new ResizeObserver(clearBar).observe(byId("bar"));

byId("next").onclick = () => {
  const next = [...articles.slice(place + 1), ...articles].find(unrated);
  tell(next ? "" : "Every item is rated. Now save your ratings.");
  if (!next) return byId("save").focus();
  place = articles.indexOf(next);
  clearBar();
  next.querySelector("h3").focus({ preventScroll: true });
  next.scrollIntoView();
};

byId("save").onclick = () => {
  const rows = articles.map(({ dataset: { item } }) => {
    const row = { item, rater: nameOf(rater), rater_id: rater };
    for (const field of fields.filter((field) => field.startsWith(`${item}/`))) {
      row[field.slice(item.length + 1)] = answer(rater, field);
    }
    return row;
  });
  if (!fields.some((field) => answer(rater, field))) return tell("There is nothing to save yet.");
  const link = document.createElement("a");
  const file = new Blob([JSON.stringify(rows, null, 1)], { type: "application/json" });
  link.href = URL.createObjectURL(file);
  link.download = `ratings-${nameOf(rater).replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}.json`;
  link.click();
  tell(`Saved as ${link.download}.`);
};

rateAs(null);

"use strict";
const form = document.getElementById("items");
const rater = document.getElementById("rater");
const notice = document.getElementById("notice");
const articles = [...form.querySelectorAll("article")];
const storageKey = "medstress-review-" + form.dataset.key;

// Progress is kept by name, so that a second reviewer at the same computer starts blind.
let kept = { current: "", byRater: [] };
try {
  kept = JSON.parse(localStorage.getItem(storageKey)) || kept;
} catch {
  notice.textContent = "This browser keeps no progress. Save before you close the page.";
}
const byRater = new Map(kept.byRater);
let current = kept.current;

const unrated = (article) =>
  [...article.querySelectorAll("fieldset")].some((set) => !set.querySelector(":checked"));

function show(answers) {
  form.reset();
  for (const [name, value] of answers) {
    const field = form.elements[name];
    if (field) field.value = value;
  }
}

function keep() {
  byRater.set(current, [...new FormData(form)].filter(([, value]) => value));
  const done = articles.length - articles.filter(unrated).length;
  document.getElementById("progress").textContent = `${done} of ${articles.length} rated`;
  try {
    localStorage.setItem(storageKey, JSON.stringify({ current, byRater: [...byRater] }));
  } catch {
    notice.textContent = "This browser keeps no progress. Save before you close the page.";
  }
}

rater.addEventListener("change", () => {
  const name = rater.value.trim();
  if (!name || name === current) return;
  notice.textContent = "";
  if (current || byRater.has(name)) {
    show(byRater.get(name) || []);
    if (current) notice.textContent = `Now rating as ${name}. The ratings of ${current} are kept.`;
  } else {
    byRater.delete("");
  }
  current = name;
  keep();
});

form.addEventListener("input", keep);

document.getElementById("next").addEventListener("click", () => {
  articles.find(unrated)?.scrollIntoView();
});

document.getElementById("save").addEventListener("click", () => {
  if (!current) {
    notice.textContent = "Enter your name first.";
    rater.focus();
    return;
  }
  const rows = articles.map((article) => {
    const row = { item: article.dataset.item, rater: current };
    for (const set of article.querySelectorAll("fieldset")) {
      row[set.dataset.question] = set.querySelector(":checked")?.value ?? "";
    }
    row.comment = article.querySelector("textarea").value;
    return row;
  });
  const link = document.createElement("a");
  const file = new Blob([JSON.stringify(rows, null, 1)], { type: "application/json" });
  link.href = URL.createObjectURL(file);
  link.download = `ratings-${current.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
  link.click();
  notice.textContent = `Saved as ${link.download}.`;
});

rater.value = current;
show(byRater.get(current) || []);
keep();

"use strict";
// The filters. Only a page of cards is laid out at a time, so thousands cost little.
// With no script, all of them show.
document.documentElement.classList.add("paged");

document.addEventListener("DOMContentLoaded", () => {
  const CARDS_IN_A_PAGE = 100;
  const form = document.getElementById("filters");
  if (!form) return;
  const list = document.querySelector("main");
  const more = document.getElementById("more");
  const folded = (text) => text.normalize("NFC").toLowerCase();
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  const cards = Array.from(list.children, (element) => ({
    element,
    text: folded(element.firstElementChild.textContent),
    errors: Array.from(element.querySelectorAll(".error"), (row) => ({
      row,
      kind: row.dataset.kind,
      labels: row.dataset.labels.split(" "),
      probability: Number(row.dataset.probability ?? -1),
    })),
  }));
  let matches = [];

  function showMore() {
    const shown = list.children.length;
    for (const { card, errors } of matches.slice(shown, shown + CARDS_IN_A_PAGE)) {
      const wanted = new Set(errors);
      for (const error of card.errors) error.row.hidden = !wanted.has(error);
      for (const mark of card.element.querySelectorAll("mark")) {
        mark.classList.toggle("aside", card.errors[mark.dataset.number - 1].row.hidden);
      }
      list.append(card.element);
    }
    more.hidden = list.children.length === matches.length;
  }

  function filter() {
    const { kind = "", label, order, words } = Object.fromEntries(new FormData(form));
    const sought = folded(words.trim());
    const fits = (error) => (!kind || error.kind === kind) && (!label || error.labels.includes(label));
    matches = cards
      .filter((card) => card.text.includes(sought))
      .map((card) => ({ card, errors: card.errors.filter(fits) }))
      .filter((match) => match.errors.length);
    if (order === "surest") {
      const sureness = ({ errors }) => errors.reduce((most, each) => Math.max(most, each.probability), -1);
      matches.sort((first, second) => sureness(second) - sureness(first));
    }
    const errors = matches.reduce((sum, match) => sum + match.errors.length, 0);
    form.elements.count.value = `${counted(errors, "error")} in ${counted(matches.length, form.dataset.noun)}`;
    list.replaceChildren();
    showMore();
  }

  form.addEventListener("input", () => {
    filter();
    const hiddenAbove = form.getBoundingClientRect().bottom - list.getBoundingClientRect().top;
    if (hiddenAbove > 0) window.scrollBy(0, -hiddenAbove);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", showMore);
  filter();
  list.classList.add("ready");
});

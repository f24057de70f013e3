"use strict";

const PAGE = 20;
const section = document.getElementById("items");
const filters = section && section.querySelector(".filters");

if (filters) {
  const items = [...section.querySelectorAll(".item")];
  const search = filters.querySelector("input");
  const choices = [...filters.querySelectorAll("select")];
  const more = section.querySelector("button");
  let texts = null;
  let room = PAGE;

  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length && !texts) texts = items.map((item) => item.textContent.toLowerCase());
    let found = 0;
    items.forEach((item, index) => {
      const matches =
        choices.every((choice) => !choice.value || item.dataset[choice.name] === choice.value) &&
        words.every((word) => texts[index].includes(word));
      item.hidden = !matches || ++found > room;
    });
    more.hidden = found <= room;
    section.querySelector(".tally").textContent = found
      ? `Showing ${Math.min(found, room)} of ${found}.`
      : "No listed item matches.";
  };

  filters.addEventListener("input", () => {
    room = PAGE;
    update();
  });
  more.addEventListener("click", () => {
    room += 5 * PAGE;
    update();
  });
  filters.hidden = false;
  update();
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details.more:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

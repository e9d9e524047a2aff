// Filters the results. Without it, a cell of the matrix is a plain link to them. The page's policy lets no other script run.
const form = document.getElementById("filters"), { text, verdict, place, kind, count } = form.elements;
const sections = [...document.querySelectorAll("[data-place]")];
const results = [...document.querySelectorAll(".result")].map((element) => {
  const section = element.closest("[data-place]");
  const words = `${section.querySelector("h3").textContent} ${element.querySelector("details").textContent}`;
  return { element, section, words: words.replace(/again: .*/, "").toLowerCase() };
});

function filter() {
  const wanted = text.value.toLowerCase().split(/\s+/), allows = (menu, value) => !menu.value || menu.value === value;
  for (const { element, section, words } of results) {
    element.hidden = !(
      allows(verdict, element.dataset.verdict) &&
      allows(place, section.dataset.place) &&
      allows(kind, element.parentElement.dataset.kind) &&
      wanted.every((word) => words.includes(word))
    );
  }
  for (const section of sections) section.hidden = !section.querySelector(".result:not([hidden])");
  count.value = `${results.filter(({ element }) => !element.hidden).length} of ${results.length} shown`;
}

function follow(hash) {
  const target = document.getElementById(hash.slice(1)), section = target?.closest("[data-place]");
  if (!section) return;
  [text.value, verdict.value, place.value, kind.value] = ["", "", section.dataset.place, target.dataset.kind ?? ""];
  filter();
  requestAnimationFrame(() => document.getElementById("results").scrollIntoView()); // after the browser's own jump
}

form.addEventListener("input", filter);
form.addEventListener("reset", () => setTimeout(filter)); // the fields are emptied only after this event
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("click", (event) => follow(event.target.closest("a")?.hash ?? "")); // the address may stay the same
addEventListener("hashchange", () => follow(location.hash));
addEventListener("load", () => follow(location.hash));
form.hidden = false;
filter();

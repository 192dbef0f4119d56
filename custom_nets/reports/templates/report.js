// Only the cards in view exist in the page, so it opens as fast with 10,000 photos as with 60.
// Users' text is only ever set as textContent.
const { cards, fields, frame } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 60;
const byId = (id) => document.getElementById(id);
let shown = cards;
let current = 0;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text ?? "" });
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function picture(card) {
  const aspect = card.aspect ?? 4 / 3;
  const svg = shape("svg", { class: "picture", viewBox: `0 0 ${frame * aspect} ${frame}`, "aria-hidden": true });
  const group = svg.appendChild(shape("g", { transform: `scale(${aspect} 1)` }));
  if (card.photo) group.append(shape("image", { href: card.photo, width: frame, height: frame, preserveAspectRatio: "none" }));
  if (!card.aspect) svg.appendChild(shape("text", { x: "50%", y: "52%", "font-size": 90 })).textContent = "Could not be read";
  for (const kind of ["outline", "truth"]) {
    if (card[kind]) group.append(shape("path", { class: "halo", d: card[kind] }), shape("path", { class: kind, d: card[kind] }));
  }
  return svg;
}

const flags = (card) => card.flags.map((flag) => element("span", "flag", flag));
const format = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : value.toLocaleString("en"));

function showMore() {
  const gallery = byId("gallery");
  const first = gallery.children.length;
  const sorted = Number.parseInt(byId("sort").value);
  shown.slice(first, first + PAGE).forEach((card, offset) => {
    const button = element("button", "card");
    const marks = element("span", "");
    marks.append(...flags(card));
    const lines = [0, sorted > 0 ? sorted : 1]
      .filter((index) => card.values[index] != null)
      .map((index) => element("small", "", `${fields[index]} ${format(card.values[index])}`));
    button.append(picture(card), element("b", "", card.name.split("/").at(-1)), ...lines, marks);
    button.title = card.name;
    button.onclick = () => enlarge(first + offset);
    gallery.append(button);
  });
  byId("count").textContent = `${format(gallery.children.length)} of ${format(shown.length)} shown`;
  byId("more").hidden = gallery.children.length >= shown.length;
}

function refresh() {
  const [flag, text, sort] = [byId("flag").value, byId("find").value.toLowerCase(), byId("sort").value];
  shown = cards.filter((card) => (!flag || card.flags.includes(flag)) && `${card.name} ${card.note ?? ""}`.toLowerCase().includes(text));
  if (sort === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    shown.sort((a, b) => compare(a.name, b.name));
  } else if (sort) {
    const [index, sign] = sort.split(" ").map(Number);
    shown.sort(({ values: a }, { values: b }) => (a[index] == null) - (b[index] == null) || sign * (a[index] - b[index]));
  }
  byId("gallery").replaceChildren();
  showMore();
}

function enlarge(index) {
  const card = shown[(current = (index + shown.length) % shown.length)];
  byId("viewer-picture").replaceChildren(picture(card));
  byId("viewer-name").textContent = card.name;
  byId("viewer-note").textContent = card.note ?? "";
  byId("viewer-flags").replaceChildren(...flags(card));
  byId("viewer-values").replaceChildren(
    ...fields.flatMap((field, i) => (card.values[i] == null ? [] : [element("dt", "", field), element("dd", "", format(card.values[i]))])),
  );
  if (!byId("viewer").open) byId("viewer").showModal();
}

fields.forEach((field, index) => byId("sort").append(new Option(`${field}, low first`, `${index} 1`), new Option(`${field}, high first`, `${index} -1`)));
for (const [flag, all] of Map.groupBy(cards.flatMap((card) => card.flags), (flag) => flag)) {
  byId("flag").append(new Option(`${flag} (${all.length})`, flag));
}
for (const id of ["sort", "flag", "find"]) byId(id).oninput = refresh;
byId("outlines").onchange = () => document.body.classList.toggle("plain", !byId("outlines").checked);
byId("more").onclick = () => {
  const first = byId("gallery").children.length;
  showMore();
  byId("gallery").children[first].focus();
};
byId("previous").onclick = () => enlarge(current - 1);
byId("next").onclick = () => enlarge(current + 1);
byId("close").onclick = () => byId("viewer").close();
byId("viewer").onkeydown = ({ key }) => {
  if (key === "ArrowLeft") enlarge(current - 1);
  if (key === "ArrowRight") enlarge(current + 1);
  if (key.toLowerCase() === "o") {
    byId("outlines").checked = !byId("outlines").checked;
    byId("outlines").onchange();
  }
};
refresh();

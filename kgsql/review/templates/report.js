// Filters and paging for each list. Without this script, every row shows.
const FIRST_PAGE = 10;
const NEXT_PAGE = 100;

// Case, accents and the shape of quotes make no difference to a search.
const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[øłđı]/g, (letter) => "oldi"["øłđı".indexOf(letter)])
    .replaceAll("ß", "ss");

const COMPARISON = /([<>]=?)\s*(\d*[.,]?\d+)\s*(%?)/g;
const compare = (value, sign, bound) =>
  (sign.endsWith("=") && value === bound) || (sign[0] === ">" ? value > bound : value < bound);

// The tests that a row must pass. `relations` maps each spelling to the relation's name.
function testsOf(search, relations, hasIds) {
  const tests = [];
  const text = fold(search).replace(COMPARISON, (_, sign, digits, percent) => {
    const number = Number(digits.replace(",", "."));
    const bound = percent || number > 1 ? number / 100 : number;
    tests.push((row) => compare(row.value, sign, bound));
    return " ";
  });
  const id = hasIds && text.match(/^\s*(?:rule\s*|#)?(\d+)\s*$/);
  if (id) return [...tests, (row) => row.element.id === `rule-${id[1]}`];
  // Every word must occur. Double quotes keep several words together.
  const words = relations.has(text.trim())
    ? [text.trim()]
    : [...text.matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
  for (const word of words) {
    // A relation's whole name finds no longer one: parentOf is not grandparentOf.
    const relation = relations.get(word);
    tests.push((row) =>
      relation === undefined
        ? row.text.includes(word)
        : row.relations.includes(relation) || row.words.includes(word),
    );
  }
  return tests;
}

function setUp(listing) {
  const [form, count, more] = ["form", "output", ".more"].map((s) => listing.querySelector(s));
  const labels = new Map([...(form.relation?.options ?? [])].map((o) => [o.value, o.text]));
  const relations = new Map();
  const rows = [...listing.querySelectorAll("[data-names]")].map((element) => {
    const own = JSON.parse(element.dataset.relations);
    const spellings = own.flatMap((name) =>
      [name, labels.get(name) ?? name].map((spelling) => {
        relations.set(fold(spelling), name);
        return fold(spelling);
      }),
    );
    const names = fold(element.dataset.names);
    const verb = fold(element.querySelector(".fact .verb")?.textContent ?? "");
    return {
      element,
      relations: own,
      value: Number(element.dataset.value),
      words: names.split(/[^\p{L}\p{N}_]+/u),
      text: [names, verb, ...spellings].join("\n"),
    };
  });
  let limit = FIRST_PAGE;

  // Returns the rows that match, shown or not.
  const show = () => {
    const tests = testsOf(form.text.value, relations, Boolean(rows[0].element.id));
    if (form.relation?.value) tests.push((row) => row.relations.includes(form.relation.value));
    if (form.least?.value) tests.push((row) => row.value >= form.least.value / 100);
    if (form.most?.value) tests.push((row) => row.value <= form.most.value / 100);
    const matches = rows.filter((row) => tests.every((test) => test(row)));
    const shown = new Set(matches.slice(0, limit));
    for (const row of rows) row.element.hidden = !shown.has(row);
    count.textContent = `${shown.size.toLocaleString("en")} of ${matches.length.toLocaleString("en")}`;
    more.hidden = matches.length <= limit;
    return matches;
  };
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const event of ["input", "change"]) {
    form.addEventListener(event, ({ target }) => {
      if (event === "change" && target !== form.relation) return;
      limit = FIRST_PAGE;
      show();
    });
  }
  more.addEventListener("click", () => {
    const first = limit;
    limit += NEXT_PAGE;
    show()[first].element.focus();
  });
  // After Back, the browser fills the form in again, and only once the page has loaded.
  addEventListener("pageshow", () => setTimeout(show));

  const revealTarget = () => {
    const target = rows.find((row) => row.element.id && `#${row.element.id}` === location.hash);
    if (!target) return;
    form.reset();
    form.text.value = target.element.id.replace("-", " ");
    show();
    listing.scrollIntoView();
    target.element.focus({ preventScroll: true });
  };
  addEventListener("hashchange", () => {
    show();
    revealTarget();
  });
  form.hidden = false;
  show();
  revealTarget();
}

document.querySelectorAll(".listing").forEach(setUp);

// The list of cards. The address holds the queue and its filter, so Back and reloading keep them.
const FILTERS = ["entity", "relation", "least", "most"];
const FETCH_AHEAD = 15; // undecided cards
const list = { queues: [], queue: null, filter: {}, count: 0, version: 0, fetching: null };

const cards = () => [...$("#cards").children];
const chosenCard = () => $(".card[aria-current]");
const isOpen = (card) => list.queue.name === "decided" || !card.dataset.verdict;
const pageAddress = () => `/api/queues/${list.queue.name}?${new URLSearchParams(list.filter)}`;

function choose(card, focus = true) {
  if (!card) return;
  chosenCard()?.removeAttribute("aria-current");
  card.setAttribute("aria-current", "true");
  // Beside a replacement, "Accept" could be taken to mean the replacement.
  $("#yes").textContent = "known" in card.dataset ? "Keep" : "Accept";
  $("#mend").textContent = card.dataset.replacement ? "Replace" : "Correct";
  if (!focus) return;
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: card.offsetHeight > innerHeight - 200 ? "start" : "nearest" });
}

function showCount() {
  const left = list.queue.name === "decided" ? "" : " to decide";
  const from = list.queue.least && !list.filter.least ? `, from ${list.queue.least}% up` : "";
  $("#count").textContent = plural(list.count, "fact") + left + from;
  $("#more").hidden = cards().filter(isOpen).length >= list.count;
  $("#whole").hidden = !list.count || !left;
}

// A queue shifts as people decide, so the next page is named by what it leaves out, not by number.
async function fetchCards(replace) {
  const version = list.version;
  const wanted = () => version === list.version;
  const before = serial;
  const open = cards().filter(isOpen).map((card) => JSON.parse(card.dataset.fact));
  await sent;
  const page = await call(pageAddress(), !replace && { shown: open }, wanted);
  if (!wanted()) return;
  const parsed = document.createElement("template");
  parsed.innerHTML = page.html; // The server has escaped every name.
  if (replace) $("#cards").replaceChildren();
  const shown = new Set(cards().map((card) => card.dataset.fact));
  const added = [...parsed.content.children].filter((card) => !shown.has(card.dataset.fact));
  $("#cards").append(...added);
  if (replace || serial === before) list.count = page.count;
  showCount();
  // The first card's reasons come alone, because someone is waiting for them.
  const first = replace ? 1 : 0;
  fetchDetails(added.slice(0, first), wanted).then(() => fetchDetails(added.slice(first), wanted));
}

async function fetchDetails(some, wanted) {
  if (!some.length) return;
  const details = some.map((card) => card.querySelector(".detail"));
  const claims = details.map((detail) => JSON.parse(detail.dataset.card));
  const answer = await call("/api/details", { cards: claims }, wanted);
  answer?.html.forEach((html, position) => (details[position].innerHTML = html));
  if (some.includes(document.activeElement)) choose(document.activeElement);
}

const fetchMore = () => (list.fetching ??= fetchCards(false).finally(() => (list.fetching = null)));

async function reload() {
  list.version++;
  list.stale = true; // Until the new cards are here, a key must not decide on an old one.
  const version = list.version;
  await fetchCards(true);
  if (version !== list.version) return;
  list.stale = false;
  choose(cards()[0], false);
  if (!$("#more").hidden) setTimeout(() => list.stale || fetchMore(), 300);
}

async function moveOn(onlyOpen) {
  const ahead = () => {
    const later = cards().slice(cards().indexOf(chosenCard()) + 1);
    return onlyOpen ? later.filter(isOpen) : later;
  };
  if (!$("#more").hidden && ahead().length <= FETCH_AHEAD) {
    const fetched = fetchMore();
    if (!ahead().length) await fetched;
  }
  choose(ahead()[0]);
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  list.queue = list.queues.find((queue) => queue.name === asked.get("queue")) ?? list.queues[0];
  for (const name of FILTERS) {
    list.filter[name] = asked.get(name) ?? "";
    const control = $("#filters")[name];
    if (control.value !== list.filter[name]) control.value = list.filter[name];
  }
  $("#filters").least.placeholder = list.queue.least;
  $("#about").textContent = list.queue.about;
  $("#queues").replaceChildren(
    ...list.queues.map((queue) => {
      const link = document.createElement("a");
      link.textContent = queue.title;
      link.href = addressOf(queue, { entity: list.filter.entity, relation: list.filter.relation });
      if (queue === list.queue) link.setAttribute("aria-current", "page");
      return link;
    }),
  );
  return reload();
}

const addressOf = (queue, filter) =>
  `#${new URLSearchParams(Object.entries({ queue: queue.name, ...filter }).filter(([, v]) => v))}`;

function applyFilter() {
  const address = addressOf(list.queue, Object.fromEntries(new FormData($("#filters"))));
  history.replaceState(null, "", address);
  return followAddress();
}

async function openQueues() {
  await sent;
  const { queues, relations } = await call("/api/queues");
  list.queues = queues;
  const options = relations.map(([shown, name]) => new Option(shown, name));
  $("#filters").relation.replaceChildren(new Option("Any", ""), ...options);
  await followAddress();
}

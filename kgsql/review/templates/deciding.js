// Deciding on the chosen card or on the whole list, and undoing.
const HISTORY = `kgsql-history:${document.body.dataset.key}`;
const made = JSON.parse(sessionStorage.getItem(HISTORY) ?? "[]"); // This tab's decisions, to undo.
const saveHistory = () => sessionStorage.setItem(HISTORY, JSON.stringify(made.slice(-500)));

const tell = (message) => ($("#status").textContent = message);
const wordsOf = (element) => element.textContent.trim().replace(/\s+/g, " ");
const by = () => $("#reviewer").value;

// Returns what the card showed before.
function mark(card, [verdict, text]) {
  const before = [card.dataset.verdict ?? "", card.querySelector(".verdict").textContent];
  list.count -= isOpen(card);
  if (verdict) card.dataset.verdict = verdict;
  else delete card.dataset.verdict;
  card.querySelector(".verdict").textContent = text;
  list.count += isOpen(card);
  showCount();
  return before;
}

async function decide(card, accept, correction) {
  if (!card || list.stale) return;
  const said = correction ? `Corrected to ${correction.shown}` : accept ? "Accepted" : "Rejected";
  const words = wordsOf(card.querySelector(".fact"));
  const before = mark(card, [accept ? "accepted" : "rejected", said]);
  const decision = { key: newKey(), fact: card.dataset.fact, words, before };
  const body = { fact: JSON.parse(card.dataset.fact), accept, by: by() };
  Object.assign(body, { correction: correction?.name, new: correction?.new || "new" in card.dataset });
  made.push(decision);
  saveHistory();
  card.classList.add("unsaved");
  warn("");
  tell(`${said}: ${words}`);
  const answer = send("/api/decisions", body, decision.key);
  moveOn(true);
  try {
    const { overruled } = await answer;
    if (overruled) warn(`${overruled} had decided otherwise on “${words}”. Undo brings that back.`);
  } catch (error) {
    mark(card, before);
    if (made.includes(decision)) made.splice(made.indexOf(decision), 1);
    saveHistory();
    warn(`Not saved: ${words}. ${error.message}`);
  }
  card.classList.remove("unsaved");
  // A violation ends for all of its facts at once.
  if (list.queue.name === "violations" && !accept) await reload();
  showProgressSoon();
}

async function undo() {
  warn("");
  if (list.queue.name === "decided" && chosenCard() && !list.stale) {
    const card = chosenCard();
    const answer = send("/api/undo", { fact: JSON.parse(card.dataset.fact), by: by() });
    tell(`Undecided again: ${wordsOf(card.querySelector(".fact"))}`);
    choose(card.nextElementSibling ?? card.previousElementSibling);
    card.remove();
    list.count--;
    showCount();
    await answer;
    return showProgressSoon();
  }
  const decision = made.pop();
  saveHistory();
  if (!decision) return tell("Nothing to undo here. The list Decided has earlier decisions.");
  const answer = send("/api/undo", { of: decision.key, by: by() });
  const card = cards().find((shown) => shown.dataset.fact === decision.fact);
  tell(`Undone: ${decision.words}`);
  if (card) {
    mark(card, decision.before);
    choose(card);
  }
  await answer;
  if (!card) await reload();
  showProgressSoon();
}

async function decideAll(accept) {
  const [queue, filter] = [list.queue, { ...list.filter }];
  await sent;
  const { count, checksum } = await call(pageAddress());
  const verb = accept ? "Accept" : "Reject";
  const scope = [
    filter.entity && `names with “${filter.entity}”`,
    filter.relation && `the relation ${$("#filters").relation.selectedOptions[0]?.text}`,
    `${filter.least || queue.least}% to ${filter.most || 100}%`,
  ];
  $("#question").textContent = `${verb} ${plural(count, "fact")} as ${accept}?`;
  $("#scope").textContent = `All of “${queue.title}” with ${scope.filter(Boolean).join(", ")}, also those not on the screen. One Undo takes it back.`;
  $("#proceed").textContent = `${verb} ${count.toLocaleString("en")}`;
  const dialog = $("#confirm");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  if (!dialog.returnValue) return;
  const decision = { key: newKey(), words: plural(count, "fact") };
  list.stale = true;
  try {
    const body = { ...filter, accept, checksum, by: by() };
    await send(`/api/queues/${queue.name}/decisions`, body, decision.key);
    made.push(decision);
    saveHistory();
    tell(`${verb}ed ${decision.words}.`);
  } finally {
    await reload();
    showProgressSoon();
  }
}

function correct(card) {
  if (!card?.dataset.replacement) return chooseTail(card);
  const { replacement, replacementShown } = card.dataset;
  return decide(card, false, { name: JSON.parse(replacement), shown: replacementShown });
}

let offered = Promise.resolve();

function chooseTail(card) {
  if (!card || list.stale) return;
  const fact = JSON.parse(card.dataset.fact);
  if (fact[2] === null) return tell("This fact has no tail to correct. Accept it or reject it.");
  const stem = [...card.querySelectorAll(".fact > *")].slice(0, 2).map(wordsOf);
  $("#stem").textContent = `${stem.join(" ")} …`;
  $("#tail").value = "";
  $("#tails").replaceChildren();

  const offer = async () => {
    const text = $("#tail").value.trim();
    const wanted = () => text === $("#tail").value.trim();
    const answer = await call("/api/tails", { fact, text }, wanted);
    if (!answer || !wanted()) return;
    const buttons = answer.tails.map((tail) => {
      const button = document.createElement("button");
      const name = tail.name.endsWith(tail.shown) || tail.new ? "" : ` (${tail.name})`;
      const doubtful = Boolean(tail.new && !tail.value);
      button.textContent = doubtful ? `Add “${text}” as a new name` : tail.shown + name;
      button.classList.toggle("new", doubtful);
      button.onclick = () => {
        $("#correction").close();
        decide(card, false, tail);
      };
      return button;
    });
    $("#tails").replaceChildren(...buttons);
  };
  $("#tail").oninput = () => (offered = offer());
  $("#correction").showModal();
  offered = offer();
}

$("#correction").addEventListener("keydown", async (event) => {
  const choices = [$("#tail"), ...$("#tails").children];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    choices[choices.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.target === $("#tail")) {
    event.preventDefault();
    await offered;
    // A typing error must not become a name by itself, so a new one takes a second Enter.
    const first = $("#tails button");
    if (first?.matches(".new") || !$("#tail").value.trim()) first?.focus();
    else first?.click();
  }
});

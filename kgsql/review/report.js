// Search and paging for each table. Without this script, every row shows.
const FIRST_PAGE = 10;
const NEXT_PAGE = 100;

for (const listing of document.querySelectorAll(".listing")) {
  const [controls, search, count, more] = [".controls", "input", "output", "button"].map(
    (selector) => listing.querySelector(selector),
  );
  const rows = [...listing.querySelectorAll("tbody > tr")].map((row) => ({
    row,
    // Reasons name other entities, so they would drown the facts that a search is about.
    text: [...row.querySelectorAll("td:not(.why, .number)")]
      .map((cell) => cell.textContent)
      .join(" ")
      .toLowerCase(),
  }));
  let limit = FIRST_PAGE;

  const show = () => {
    // Every word must occur. Double quotes keep several words together.
    const words = [...search.value.toLowerCase().matchAll(/"([^"]+)"|\S+/g)].map(
      ([word, phrase]) => phrase ?? word,
    );
    let matches = 0;
    for (const { row, text } of rows) {
      row.hidden = !words.every((word) => text.includes(word)) || ++matches > limit;
    }
    count.textContent = `${Math.min(matches, limit)} of ${matches.toLocaleString("en")}`;
    more.hidden = matches <= limit;
  };
  search.addEventListener("input", () => {
    limit = FIRST_PAGE;
    show();
  });
  more.addEventListener("click", () => {
    limit += NEXT_PAGE;
    show();
  });
  controls.hidden = false;
  show();
}

for (const heading of document.querySelectorAll("table.sortable th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table"), rising = heading.ariaSort !== "ascending";
    const text = (row) => row.cells[heading.cellIndex].firstChild?.textContent.trim() ?? "";
    const number = (row) => parseFloat(text(row).replace("−", "-").replaceAll(",", ""));
    const compare = heading.classList.contains("text")
      ? (a, b) => text(a).localeCompare(text(b), undefined, { numeric: true }) * (rising ? 1 : -1)
      : (a, b) => isNaN(number(a)) - isNaN(number(b)) || (number(a) - number(b)) * (rising ? 1 : -1);
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
    for (const other of table.querySelectorAll("th")) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
  });
}

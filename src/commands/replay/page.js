const [search, verdict, rule, count] = ["search", "verdict", "rule", "count"].map((id) => document.getElementById(id));
const rows = [...document.querySelectorAll("#examples tbody tr")];

function filter() {
  const picked = (select, value) => !select.value || select.value === value;
  for (const row of rows) {
    const found = row.textContent.toLowerCase().includes(search.value.toLowerCase());
    row.hidden = !(found && picked(verdict, row.dataset.verdict) && picked(rule, row.dataset.rule));
  }
  count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

document.getElementById("filters").addEventListener("input", filter);
filter();

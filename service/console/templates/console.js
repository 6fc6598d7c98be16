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

// Some browsers print a closed section as closed, whatever the stylesheet says.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});

const parse = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

// While a job runs, only the regions that have changed are replaced, so the focus stays put.
async function follow() {
  try {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } });
    if (reply.redirected || [401, 403, 404].includes(reply.status)) return;
    const fresh = await parse(reply);
    for (const region of document.querySelectorAll("[data-region]")) {
      const next = fresh.getElementById(region.id), focused = document.activeElement;
      if (!next || next.innerHTML === region.innerHTML) continue;
      const hadFocus = region.contains(focused);
      region.replaceChildren(...next.childNodes);
      if (!hadFocus) continue;
      const same = [...region.querySelectorAll("a, button")].find((each) => each.isEqualNode(focused));
      region.tabIndex = -1;
      (same ?? region).focus({ preventScroll: true });
    }
  } catch {
    // The server may be restarting, so the next try can succeed.
  }
  followLater();
}
const followLater = () => document.querySelector("[data-live]") && setTimeout(follow, 1000);
followLater();

// The server keeps no file between the steps of an upload, so the page holds on to it.
addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (!("keepsFile" in form.dataset)) return;
  event.preventDefault();
  const body = new FormData(form, event.submitter), chosen = form.querySelector("[type=file]");
  try {
    const reply = await fetch(location.href, { method: "POST", body, headers: { Accept: "text/html" } });
    if (reply.redirected) return location.assign(reply.url);
    const main = (await parse(reply)).querySelector("main"), outcome = main.querySelector("[autofocus]");
    // An error's own page would take the place of all that was typed.
    if (!main.querySelector("form")) return notSent(form, main.querySelector("p").textContent);
    outcome?.removeAttribute("autofocus");
    document.querySelector("main").replaceWith(main);
    document.querySelector("[type=file]")?.replaceWith(chosen);
    document.querySelector("#choose-again")?.remove();
    outcome?.focus();
  } catch {
    notSent(form);
  }
});
function notSent(form, why) {
  const notice = document.getElementById("not-sent");
  notice.dataset.usual ??= notice.textContent;
  notice.textContent = why ?? notice.dataset.usual;
  notice.hidden = false;
  notice.scrollIntoView({ block: "center" });
  form.ariaBusy = null;
}
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// A page that was saved from the browser has no console to lead back to.
if (location.protocol === "file:") for (const link of document.querySelectorAll(".bar")) link.remove();

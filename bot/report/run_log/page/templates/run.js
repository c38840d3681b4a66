"use strict";
const [timeline, query, failures, found, news] =
  ["timeline", "query", "failures", "found", "news"].map((id) => document.getElementById(id));
const MOST_HIGHLIGHTS = 500;
const unfolded = new Set();

function filter(arrivals) {
  const wanted = query.value.trim().toLowerCase();
  const holds = (element) => element.textContent.toLowerCase().includes(wanted);
  const steps = [...timeline.querySelectorAll(".step")];
  for (const step of steps) {
    step.hidden = (failures.checked && !step.matches(".bad")) || (wanted && !holds(step));
  }
  const isFiltered = Boolean(wanted || failures.checked);
  for (const stage of timeline.querySelectorAll(".stage")) {
    stage.hidden = isFiltered && !stage.querySelector(".step:not([hidden])");
  }
  const shown = steps.filter((step) => !step.hidden);
  found.textContent = isFiltered ? `${shown.length} of ${steps.length} steps` : "";

  if (!arrivals) {
    for (const fold of unfolded) fold.open = false;
    unfolded.clear();
  }
  const searched = wanted ? (arrivals ?? shown) : [];
  for (const fold of searched.flatMap((step) => [...step.querySelectorAll("details")])) {
    if (!fold.open && holds(fold)) {
      fold.open = true;
      unfolded.add(fold);
    }
  }
  CSS.highlights?.set("found", new Highlight(...(wanted ? matches(shown, wanted) : [])));
}

function* matches(steps, wanted) {
  let room = MOST_HIGHLIGHTS;
  for (const step of steps) {
    const walker = document.createTreeWalker(step, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      const text = node.data.toLowerCase();
      for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0; ) {
        if (!room--) return;
        const [startOffset, endOffset] = [at, at + wanted.length];
        yield new StaticRange({ startContainer: node, endContainer: node, startOffset, endOffset });
      }
    }
  }
}

// Only the parts that differ are replaced, so that the reader's focus and selection stay.
function renew(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !fresh.hasChildNodes()) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [had, has] = [[...old.childNodes], [...fresh.childNodes]];
  has.forEach((child, index) => (had[index] ? renew(had[index], child) : old.append(child)));
  for (const gone of had.slice(has.length)) gone.remove();
}

function merge(update) {
  const arrivals = [...update.querySelectorAll(".stage .step")];
  const atTheEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 40;
  renew(document.getElementById("summary"), update.getElementById("summary"));
  const screenshots = update.getElementById("screenshots");
  if (screenshots) renew(document.getElementById("screenshots"), screenshots);
  const headline = document.querySelector(".verdict h2").textContent;
  if (news.textContent !== headline) news.textContent = headline;

  for (const stage of update.querySelectorAll(".stage")) {
    const known = document.getElementById(stage.id);
    if (known) {
      known.querySelector("h3").replaceWith(stage.querySelector("h3"));
      known.querySelector("ol").append(...stage.querySelectorAll(".step"));
    } else {
      timeline.append(stage);
    }
  }
  if (query.value || failures.checked) filter(arrivals);
  if (atTheEnd) scrollTo(0, document.body.scrollHeight);
}

async function follow() {
  for (;;) {
    const { since, state } = document.getElementById("summary").dataset;
    if (!since) return;
    await new Promise((wake) => setTimeout(wake, document.hidden ? 10000 : 1000));
    try {
      const reply = await fetch(`?since=${since}&state=${state}`);
      if (reply.status === 404) return;
      if (reply.status === 200) merge(new DOMParser().parseFromString(await reply.text(), "text/html"));
    } catch {
      // The service may be restarting, and the run will go on when it is back.
    }
  }
}

function showTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.closest("[hidden]")) {
    [query.value, failures.checked] = ["", false];
    filter();
    target.scrollIntoView();
  }
  if (target?.matches(".step")) target.querySelectorAll("details").forEach((fold) => (fold.open = true));
}

let typing;
query.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => filter(), 120);
});
failures.addEventListener("change", () => filter());
addEventListener("hashchange", showTarget);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== query && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    query.focus();
  }
});
timeline.querySelector("search").hidden = false;
showTarget();
follow();

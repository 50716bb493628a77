// The address holds all that a view shows, as #/VIEW?KEY=VALUE, so that every view has a link.

function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, params: new URLSearchParams(query) };
}

const param = (name) => currentRoute().params.get(name) ?? "";

/** A value may be a list. What is empty is left out. */
function address(view, values = {}, params = new URLSearchParams()) {
  for (const [name, value] of Object.entries(values)) {
    params.delete(name);
    for (const one of [value].flat()) if (one) params.append(name, one);
  }
  const query = params.toString().replaceAll("%2F", "/");
  return `#/${view}${query && "?"}${query}`;
}

/** Changes the address without drawing the view again. */
function setParams(values) {
  const { view, params } = currentRoute();
  try {
    history.replaceState(null, "", address(view, values, params));
  } catch {
    // Safari refuses when a key is held down for long. The next change catches up.
  }
}

const chartAddress = (series, testbed, run) =>
  address("chart", { series, testbed: site.testbeds.length > 1 && testbedName(testbed), run: run?.ref });

const compareAddress = (testbed, base, head) =>
  address("compare", { testbed: site.testbeds.length > 1 && testbedName(testbed), base: base.ref, head: head.ref });

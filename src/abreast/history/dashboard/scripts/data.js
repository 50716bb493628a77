// Loading the files under data/. Each is a script that calls abreastData, and is loaded once, when a view needs it.

const BUILD = document.documentElement.dataset.build;
const loading = new Map();
const arrived = new Map();
let site = null; // The overview, which every view has at hand.

window.abreastData = ([name, build, content]) => {
  // Files refer to each other by position, so those of two builds must not be mixed.
  if (build === BUILD) arrived.set(name, content);
};

function load(name) {
  const request = (resolve, reject) => {
    const fail = (message) => {
      loading.delete(name);
      reject(new Error(message));
    };
    document.head.append(
      el("script", {
        src: `data/${name}.js?${BUILD}`,
        onload: () => (arrived.has(name) ? resolve(arrived.get(name)) : fail("The dashboard has been updated.")),
        onerror: () => fail(`The file data/${name}.js could not be loaded.`),
      }),
    );
  };
  if (!loading.has(name)) loading.set(name, new Promise(request));
  return loading.get(name);
}

const testbedName = (place) => site.testbeds[place].name;
const testbedPlace = (name) => site.testbeds.findIndex((testbed) => testbed.name === name);

/** By the name that links give it, or the last run of the one commit that starts with `text`. Otherwise -1. */
function findRun(runs, text) {
  const named = runs.findIndex((run) => run.ref === text);
  if (named >= 0 || !text || text.length < 4) return named;
  const wanted = text.toLowerCase();
  const fits = ({ commit }) => commit && (commit.startsWith(wanted) || wanted.startsWith(commit));
  return distinct(runs.filter(fits).map((run) => run.commit)).length === 1 ? runs.findLastIndex(fits) : -1;
}

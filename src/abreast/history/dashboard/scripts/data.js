// Loading the files under data/. A page on disk cannot fetch JSON, so each is a script that calls abreastData.

/** @import { DataFiles, Run } from "./types.js" */
import { unique } from "./arrays.js";
import { el } from "./dom.js";

export const BUILD = document.documentElement.dataset.build;

/** @type {Map<keyof DataFiles, Promise<unknown>>} */
const requests = new Map();
/** @type {Partial<DataFiles>} */
const loaded = {};

/**
 * Stores the content of a data file. Files refer to each other by index, so one from another build is ignored.
 * @template {keyof DataFiles} Name
 * @param {[name: Name, build: string, content: DataFiles[Name]]} file
 */
function abreastData([name, build, content]) {
  if (build === BUILD) loaded[name] = content;
}
Object.assign(window, { abreastData });

/**
 * Returns the content of a data file, which is loaded on first use.
 * @template {keyof DataFiles} Name
 * @param {Name} name
 * @returns {Promise<DataFiles[Name]>}
 */
export async function load(name) {
  if (!requests.has(name)) requests.set(name, runScript(`data/${name}.js`));
  try {
    await requests.get(name);
    const content = loaded[name];
    if (!content) throw new Error("The dashboard has been updated.");
    return content;
  } catch (error) {
    requests.delete(name);
    throw error;
  }
}

/** @param {string} path */
function runScript(path) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error(`The file ${path} could not be loaded.`));
    document.head.append(el("script", { src: `${path}?${BUILD}`, onload, onerror }));
  });
}

/** Returns the overview, which app.js loads before it renders any view. */
export function overview() {
  if (!loaded.overview) throw new Error("The overview has not been loaded.");
  return loaded.overview;
}

export const testbedNames = () => overview().testbeds.map((testbed) => testbed.name);
export const hasSeveralTestbeds = () => overview().testbeds.length > 1;

/** @param {number} testbed */
export const testbedName = (testbed) => overview().testbeds[testbed].name;

/**
 * Returns the index of the run whose ref is `text`, or of the last run of the only commit that matches it, or -1.
 * @param {Run[]} runs
 * @param {string} text
 */
export function findRun(runs, text) {
  const exact = runs.findIndex((run) => run.ref === text);
  if (exact >= 0 || text.length < 4) return exact;
  const hash = text.toLowerCase();
  /** @param {Run} run */
  const matches = ({ commit }) => commit && (commit.startsWith(hash) || hash.startsWith(commit));
  return unique(runs.filter(matches).map((run) => run.commit)).length === 1 ? runs.findLastIndex(matches) : -1;
}

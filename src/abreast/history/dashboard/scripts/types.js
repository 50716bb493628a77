// Types of the files under data/, which testbed.py, catalog.py and overview.py write.
// Times are in seconds since 1970. A `testbed` is an index into Overview.testbeds. A run's index is into RunsFile.runs.

/**
 * The content of each file, by its name without the folder and the extension.
 * @typedef {{
 *   overview: Overview,
 *   catalog: Series[],
 *   steps: ListedStep[],
 *   [name: `runs-${number}`]: RunsFile,
 *   [name: `trace-${number}-${number}`]: TraceFile,
 *   [name: `values-${number}-${number}`]: ValuesFile,
 * }} DataFiles
 */

/**
 * @typedef {object} Run
 * @property {string} ref Identifies the run in links.
 * @property {string | null} commit
 * @property {number | null} time
 */

/**
 * @typedef {object} Testbed
 * @property {string} name
 * @property {number} runs
 * @property {number} series
 * @property {Run} last
 * @property {number | null} latest The time of the newest run.
 * @property {number | null} usualGap The median number of seconds between runs.
 * @property {number | null} due The time after which it counts as no longer reporting.
 * @property {string | null} commitUrl A prefix for a commit's hash.
 */

/**
 * A lasting change of level.
 * @typedef {object} Step
 * @property {number} testbed
 * @property {number} index The first run after the step.
 * @property {Run} run The run at `index`.
 * @property {Run} previous The last run before the step that has a value.
 * @property {number} before
 * @property {number} after
 * @property {number | null} change after / before - 1, if before is positive.
 * @property {boolean | null} worse Null if the series has no direction.
 * @property {string} coincides Changes of machine or labels between the two runs, or "".
 * @property {string | null} accepted The reason, if the change was accepted.
 * @property {boolean} small Whether it is under the threshold.
 * @property {boolean} undone Whether later steps reversed it.
 * @property {boolean} recent
 */

/** @typedef {{ series: string, unit: string }} SeriesLabel A series' title and unit. */
/** @typedef {Step & SeriesLabel & { secondary: boolean }} ListedStep */
/** @typedef {"failing" | "gone" | "worse" | "red" | "drifting" | "watch" | "better" | "steady" | "young"} State */
/** @typedef {[heights: number[], stepAt: number | null]} Sparkline Heights are from 0 to 99. */

/**
 * The current status of one series on one testbed.
 * @typedef {object} Status
 * @property {number} testbed
 * @property {State} state
 * @property {number | null} latest The newest value.
 * @property {number | null} level The median since the last step.
 * @property {[base: number, head: number] | null} slide The compared values, if the series has regressed.
 * @property {number | null} noise The relative standard deviation between runs.
 * @property {number} threshold
 * @property {Run | null} run The newest run with a value or a failure.
 * @property {string | null} failure Why that run failed.
 * @property {Step | null} step The most important recent step.
 * @property {Sparkline} spark
 */

/** @typedef {Status & { number: number }} Trace `number` is the series' index within its testbed. */

/**
 * @typedef {object} Series
 * @property {string} title Unique. Identifies the series in links.
 * @property {string} label The name with its parameters.
 * @property {string} name
 * @property {[name: string, value: string][]} params
 * @property {string} metric
 * @property {string} unit
 * @property {"lower" | "higher" | null} better
 * @property {boolean} secondary
 * @property {Trace[]} traces One for each testbed that has the series.
 */

/** @typedef {Step & SeriesLabel & { spark: Sparkline }} OverviewStep */
/** @typedef {{ total: number, steps: OverviewStep[] }} StepGroup The largest of the `total` steps at one run. */
/** @typedef {{ steps: number, series: number, groups: StepGroup[] }} StepSummary Two counts, and the first groups. */
/** @typedef {{ series: number, first: (Status & SeriesLabel)[] }} StateSummary A count, and the first series. */

/**
 * @typedef {object} Overview
 * @property {StepSummary} worse
 * @property {StepSummary} better
 * @property {StepSummary} moved Steps of series with no direction.
 * @property {StateSummary} failing
 * @property {StateSummary} gone
 * @property {StateSummary} red
 * @property {StateSummary} drifting
 * @property {StateSummary} watch
 * @property {number} judged The number of series with enough runs for a noise estimate.
 * @property {Testbed[]} testbeds
 * @property {number} days The length of the period that counts as recent.
 * @property {number} recentRuns The minimum number of runs that count as recent.
 * @property {number} runsInAFile The number of runs in each ValuesFile.
 */

/**
 * `setup` is an index into RunsFile.setups. `changes` says how the machine or labels differ from the run before.
 * @typedef {Run & { link: string | null, setup: number, changes?: string[] }} DetailedRun
 */

/**
 * The runs of one testbed, oldest first.
 * @typedef {object} RunsFile
 * @property {DetailedRun[]} runs
 * @property {[name: string, value: string][][]} setups Each distinct set of labels and machine facts.
 */

/**
 * The history of one series on one testbed.
 * @typedef {object} TraceFile
 * @property {(number | null)[]} values By run.
 * @property {[firstRun: number, lastRun: number, median: number][]} levels The segments between steps.
 * @property {Step[]} steps
 * @property {[run: number, reason: string][]} failures
 * @property {number[]} red The runs that failed the gate.
 * @property {[run: number, reason: string][]} acceptances
 */

/**
 * The values of every series of one testbed, for a block of consecutive runs.
 * @typedef {object} ValuesFile
 * @property {(number | null)[][]} values By run within the block, then by Trace.number.
 * @property {[run: number, trace: number, reason: string][]} failures
 */

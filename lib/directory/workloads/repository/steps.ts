/** The steps of an agent's task. Each returns its seconds, and checks its outcome without touching the store. */
import { Failure } from "../../../result/failure"
import type { MetricId } from "../../../result/metrics"
import { startRemove } from "../../engine/portable/remove"
import { ifExists } from "../../target/files"
import { commit, pollTask } from "../sampling/poll-task"
import type { Session } from "../sampling/session"
import { Watchdog } from "../sampling/watchdog"
import type { TreeDigest } from "./digest"
import { cloneInto, EDIT_MESSAGE, inTree, runGit } from "./git"
import type { Origin } from "./origin"
import type { SourceFile, Version } from "./source"
import { checkoutPath, editFiles, walkTree, writeTree } from "./work-tree"

export interface Task {
  /** The working tree's folder on the store. */
  tree: string
  origin: Origin
  digest: TreeDigest
  edited: SourceFile[]
}

export interface Step {
  /** Its key in the `parts` of `agent_task`. */
  name: string
  /** The row that has its time as a sample. */
  row?: MetricId
  /** What the working tree holds afterwards. */
  version: Version
  /** Whether it only reads the tree, so that it needs no git, and the git steps can do without it. */
  walks?: boolean
  run(session: Session, task: Task): Promise<number>
}

function wrongOutcome(command: string, what: string): Failure {
  return new Failure({
    code: "GIT_WRONG",
    message: `${command} reported success, but ${what}. The store may have lost or changed data.`,
  })
}

/** Runs `git status`, which must list exactly the `edited` files. */
async function gitStatus(
  session: Session,
  tree: string,
  edited: SourceFile[],
  env?: NodeJS.ProcessEnv,
): Promise<number> {
  const { stdout, seconds } = await runGit(session, "git status", inTree(tree, "status", "--porcelain", "-z"), env)
  const expected = new Set(edited.map(({ path }) => ` M ${path}`))
  const listed = stdout.split("\0").slice(0, -1)
  const extra = listed.find((line) => !expected.has(line))
  if (extra) throw wrongOutcome("git status", `it lists ${JSON.stringify(extra)}`)
  if (listed.length !== edited.length)
    throw wrongOutcome("git status", `it lists ${listed.length} of the ${edited.length} edited files`)
  return seconds
}

/** In the checkout that another sandbox left. git does not save its refreshed index, so every round finds it the same. */
export function firstStatus(session: Session): Promise<number> {
  return gitStatus(session, checkoutPath(session), [], { GIT_OPTIONAL_LOCKS: "0" })
}

async function gitClone(session: Session, { tree, origin }: Task): Promise<number> {
  const { seconds } = await runGit(session, "git clone", cloneInto(tree, origin.path))
  return seconds + (await commit(session))
}

async function gitCommit(session: Session, { tree, origin }: Task): Promise<number> {
  const added = await runGit(session, "git add", inTree(tree, "add", "-A"))
  const committed = await runGit(session, "git commit", inTree(tree, "commit", "-m", EDIT_MESSAGE))
  const seconds = added.seconds + committed.seconds + (await commit(session))
  if (!committed.stdout.includes(origin.commits.edited)) throw wrongOutcome("git commit", "the commit has another tree")
  return seconds
}

async function gitCheckout(session: Session, { tree }: Task): Promise<number> {
  const { seconds } = await runGit(session, "git checkout", inTree(tree, "checkout", "--quiet", "other", "--"))
  return seconds + (await commit(session))
}

async function deleteTree(session: Session, { tree }: Task): Promise<number> {
  const removing = pollTask(session, startRemove(tree, session.committing))
  const { ns } = await new Watchdog(session, "the delete").during(removing)
  if (!(await ifExists(session.files.lstat(tree)))) return ns / 1e9
  throw new Failure({ code: "NOT_REMOVED", path: tree, message: `${tree} is still there after it was deleted.` })
}

/** Takes the place of the clone where only the tree rows are measured. It is not timed. */
export const WRITE_TREE: Step = {
  name: "writing the tree",
  version: "main",
  run: (session, { tree }) => writeTree(session, tree).then(() => 0),
}

export const DELETE: Step = { name: "delete", version: "other", run: deleteTree }

export const STEPS: Step[] = [
  { name: "git_clone", row: "git_clone", version: "main", run: gitClone },
  {
    name: "tree_stat",
    row: "tree_stat",
    version: "main",
    walks: true,
    run: (session, { tree, digest }) => walkTree(session, tree, false, digest),
  },
  {
    name: "tree_read",
    row: "tree_read",
    version: "main",
    walks: true,
    run: (session, { tree, digest }) => walkTree(session, tree, true, digest),
  },
  { name: "edit", version: "edited", run: (session, { tree, edited }) => editFiles(session, tree, edited) },
  {
    name: "git_status",
    row: "git_status",
    version: "edited",
    run: (session, { tree, edited }) => gitStatus(session, tree, edited),
  },
  { name: "git_commit", row: "git_commit", version: "edited", run: gitCommit },
  { name: "git_checkout", row: "git_checkout", version: "other", run: gitCheckout },
  DELETE,
]

/** Checks that HEAD is the expected commit, and that git finds no other change than the edits that are not committed. */
export async function checkRepository(session: Session, { tree, origin, edited }: Task, done: Step[]): Promise<void> {
  const { version } = done.at(-1) as Step
  const isUncommitted = version === "edited" && !done.some(({ run }) => run === gitCommit)
  const { stdout } = await runGit(session, "git rev-parse", inTree(tree, "rev-parse", "HEAD"))
  if (stdout.trim() !== origin.commits[isUncommitted ? "main" : version])
    throw wrongOutcome("git", "HEAD is another commit")
  await gitStatus(session, tree, isUncommitted ? edited : [])
}

// Generated from src/host by `UPDATE=1 cargo test -p laneway-binding`.

export const PROTOCOL = 1;
export const FRAME_BYTES = 134217728;
export const CHILD_PREFIX = "child-";

export type Authority = "read-only" | "workspace" | "full";

export type HostRequest = { "method": "host.catalogue" } | { "method": "host.attach", "params": { session: string, } } | { "method": "host.detach", "params": { session: string, } } | { "method": "host.tool", "params": ToolCall } | { "method": "host.ended", "params": { job: string, } } | { "method": "host.cancel", "params": { job: string, } } | { "method": "host.rebrief", "params": { session: string, } } | { "method": "host.briefing", "params": Caller } | { "method": "host.approval", "params": { caller: Caller, needs: Authority, what: string, requestId: string, } } | { "method": "host.nudge", "params": { caller: Caller, nudge: "blocked" | "open-todos", } } | { "method": "host.answer", "params": { call: number, value: unknown, } } | { "method": "host.abandon", "params": { request: number, } };

export type Command = { "method": "catalogue", "params": Catalogue } | { "method": "deliver", "params": { call: number, session: string, id: string, job: string, summary: string, text: string, } } | { "method": "ask", "params": { call: number, session: string, header: string, question: string, yes: string, no: string, } } | { "method": "idle", "params": { call: number, session: string, } } | { "method": "resolve", "params": { call: number, model: Model, } } | { "method": "run", "params": { call: number, subagent: Subagent, } } | { "method": "steer", "params": { call: number, session: string, id: string, text: string, } } | { "method": "interrupt", "params": { call: number, session: string, } } | { "method": "withdraw", "params": { call: number, } };

export type Catalogue = {
/**
 * The tools.
 */
tools: Array<Tool>,
/**
 * Which sessions get them.
 */
scope: Scope, };

export type Tool = {
/**
 * Its name.
 */
name: string,
/**
 * What it does.
 */
description: string,
/**
 * A JSON Schema of its arguments.
 */
parameters: Record<string, unknown>,
/**
 * The sessions that get it.
 */
roles: Array<Role>, };

export type Scope = {
/**
 * Whether any session does.
 */
enabled: boolean,
/**
 * Agent presets.
 */
excludePresets: Array<string>,
/**
 * Directories. Letter case, the direction of slashes and a trailing slash do not count.
 */
excludeWorkspaces: Array<string>,
/**
 * Session ids.
 */
excludeSessionIds: Array<string>, };

export type ToolCall = {
/**
 * The tool.
 */
name: string,
/**
 * Whatever the model gave, unchecked.
 */
args: unknown,
/**
 * Unique to this call, and the same if it is sent again.
 */
requestId: string,
/**
 * Its last messages, oldest first: as many as the argument `transcript_messages` asks for.
 */
messages: Array<string>,
/**
 * Its open todos.
 */
todos: Array<string>,
/**
 * Its id. A subagent that is not one of our children gives that of its root.
 */
session: string,
/**
 * The directory that it may write to.
 */
workspace: string,
/**
 * What its own tools may do.
 */
authority: Authority,
/**
 * The host's preset for it.
 */
preset: string | null,
/**
 * Whether it is a subagent.
 */
hasParent: boolean, };

export type ToolReply = {
/**
 * What the model reads. A refusal is text too.
 */
text: string,
/**
 * The job that the call left open, for the host's own list.
 */
job: JobBrief | null,
/**
 * The id of a notice that says the same. It is delivered after this reply, and is to be shown only if the
 * session has not kept the reply.
 */
covers: string | null, };

export type JobBrief = {
/**
 * Its id.
 */
id: string,
/**
 * One line that names it.
 */
label: string, };

export type Ending = {
/**
 * Its last status.
 */
status: string,
/**
 * The job, for a model to read.
 */
text: string, };

export type Refusal = {
/**
 * The cause and the fix.
 */
message: string,
/**
 * Whether the request or the config is at fault.
 */
usage: boolean, };

export type Caller = {
/**
 * Its id. A subagent that is not one of our children gives that of its root.
 */
session: string,
/**
 * The directory that it may write to.
 */
workspace: string,
/**
 * What its own tools may do.
 */
authority: Authority,
/**
 * The host's preset for it.
 */
preset: string | null,
/**
 * Whether it is a subagent.
 */
hasParent: boolean, };

export type Role = "outside" | "off" | "parent" | "child";

export type Briefing = {
/**
 * Which tools it gets.
 */
role: Role,
/**
 * A section of its system prompt.
 */
charter: string | null,
/**
 * The newest notes of its ledger. Anyone may have written them.
 */
digest: string | null,
/**
 * What to tell it instead of letting it ask the user.
 */
refuseQuestions: string | null, };

export type Approval = "grant" | "park" | "pass";

export type Model = {
/**
 * Who serves it.
 */
provider: string,
/**
 * Its id there.
 */
model: string,
/**
 * Its reasoning effort, instead of its default.
 */
effort: string | null, };

export type Resolved = {
/**
 * Why not.
 */
problem: string | null, };

export type Subagent = {
/**
 * The parent's session.
 */
parent: string,
/**
 * Its own, which is made if it does not exist.
 */
session: string,
/**
 * The attempt's id.
 */
attempt: string,
/**
 * What to send, unless the attempt is only to be looked for.
 */
prompt: string | null,
/**
 * Its name for people.
 */
label: string,
/**
 * Its model, instead of its parent's.
 */
model: Model | null,
/**
 * What its tools may do.
 */
authority: Authority,
/**
 * The host's provider of subagents.
 */
provider: string,
/**
 * Its preset, instead of its parent's.
 */
preset: string | null, };

export type Followed = {
/**
 * Null if it has no prompt and was never begun.
 */
turn: Turn | null, };

export type Turn = {
/**
 * Why it ended, such as `completed` or `error`. It is `unstarted` if the subagent could not be set up.
 */
reason: string,
/**
 * The error's code.
 */
code: string | null,
/**
 * The error's HTTP status.
 */
status: number | null,
/**
 * The error's message.
 */
message: string | null,
/**
 * The last that the model said.
 */
answer: string,
/**
 * Whether the model said or did anything.
 */
didWork: boolean,
/**
 * All input, cached or not.
 */
inputTokens: number,
/**
 * The part of that which was read from a cache.
 */
cachedInputTokens: number,
/**
 * All output.
 */
outputTokens: number, };

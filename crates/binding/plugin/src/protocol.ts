// Generated from src/host.rs by `UPDATE=1 cargo test -p laneway-binding`.

export const PROTOCOL = 1;
export const FRAME_BYTES = 134217728;

export type HostRequest = { "method": "host.catalogue" } | { "method": "host.attach", "params": { session: string, } } | { "method": "host.detach", "params": { session: string, } } | { "method": "host.tool", "params": ToolCall } | { "method": "host.ended", "params": { job: string, } } | { "method": "host.cancel", "params": { job: string, } } | { "method": "host.rebrief", "params": { session: string, } } | { "method": "host.answer", "params": { call: number, value: boolean | null, } } | { "method": "host.abandon", "params": { request: number, } };

export type Command = { "method": "catalogue", "params": Catalogue } | { "method": "deliver", "params": { call: number, session: string, id: string, job: string, summary: string, text: string, } } | { "method": "ask", "params": { call: number, session: string, header: string, question: string, yes: string, no: string, } } | { "method": "withdraw", "params": { call: number, } };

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
parameters: Record<string, unknown>, };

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
 * The session that calls.
 */
session: string,
/**
 * The directory that the session may write to.
 */
workspace: string,
/**
 * What the session's own tools may do.
 */
authority: "read-only" | "workspace" | "full", };

export type ToolReply = {
/**
 * What the model reads. A refusal is text too.
 */
text: string,
/**
 * The job that the call left open, for the host's own list.
 */
job: JobBrief | null, };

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

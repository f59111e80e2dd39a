//! The fixed limits. `docs/limits.md` states them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
/// A task with its acceptance criteria and references. Also the most that files may add to a packet.
pub const TASK_BYTES: usize = 8 * MIB;
/// A worker's answer, and any one string in its output. The middle of a longer one is cut.
pub const ANSWER_BYTES: usize = 8 * MIB;
/// How far back a thread that Laneway keeps is read for a turn.
pub const HISTORY_BYTES: usize = 8 * MIB;
/// One message on a socket. JSON can spell a byte in six, and the largest task must still fit.
pub const FRAME_BYTES: usize = 128 * MIB;
/// The text of one event in a job's log.
pub const EVENT_BYTES: usize = 32 * KIB;
/// One attempt's log. Past it, only what recovery needs is written.
pub const LOG_BYTES: u64 = 64 * MIB as u64;
/// One image.
pub const IMAGE_BYTES: u64 = 20 * MIB as u64;
/// Files, logs and images in one packet.
pub const ATTACHMENTS: usize = 1000;
/// Unfinished jobs in one lane.
pub const QUEUE_JOBS: usize = 10_000;
/// Files in one list on a job, such as its artifacts or conflicts.
pub const LISTED_FILES: usize = 100;
/// One artifact, as a page is given it.
pub const ARTIFACT_BYTES: u64 = 24 * MIB as u64;
/// Refused tool calls, and warnings, kept on one job.
pub const WARNINGS_PER_JOB: usize = 20;
/// Files that one message names.
pub const NAMED_FILES: usize = 20;
/// A failure's message, and the tail of a worker's stderr.
pub const ERROR_BYTES: usize = 2 * KIB;
/// A session id, request id, model name or the like.
pub const NAME_BYTES: usize = 256;
/// A report, or a ledger's note.
pub const NOTE_BYTES: usize = MIB;
/// One of a worker's reports, questions or notes.
pub const CALLBACK_BYTES: usize = 16 * KIB;
/// A worker's reports and questions in one turn.
pub const CALLBACKS: usize = 100;
/// A ledger's file.
pub const LEDGER_BYTES: u64 = 256 * MIB as u64;
/// Unfinished children of one parent.
pub const OPEN_CHILDREN: usize = 1000;
/// Checks on one job.
pub const CHECKS: usize = 20;
/// A check's command, and what is kept of its output.
pub const CHECK_BYTES: usize = 16 * KIB;
/// Jobs of one project whose checks run at once.
pub const PARALLEL_CHECKS: usize = 64;
/// Repairs by one worker of one job.
pub const REPAIRS: u32 = 10;
/// How often a review's findings go back to one job's author.
pub const REVIEW_ROUNDS: u32 = 2;
/// A review's findings, as its author is sent them.
pub const FINDINGS_BYTES: usize = 32 * KIB;
/// How often one job goes back to its author because its branch has moved.
pub const LANDING_REWORKS: u32 = 5;
/// The tasks of one plan, and the jobs that one job starts after.
pub const PLAN_TASKS: usize = 1000;
/// A plan's file.
pub const PLAN_BYTES: usize = 8 * MIB;
/// A plan's front matter, which each of its tasks has a copy of.
pub const FRONT_MATTER_BYTES: usize = 64 * KIB;
/// The texts and inlined files of all the jobs that one run of a plan stores.
pub const PLAN_PACKET_BYTES: usize = 128 * MIB;
/// The mistakes, and the warnings, that are reported of one plan.
pub const PLAN_MISTAKES: usize = 5000;
/// The limits of one budget.
pub const BUDGET_LIMITS: usize = 8;
/// Protected files of one job.
pub const PROTECTED_FILES: usize = 200_000;
/// The text of a job's diff. A longer one is cut, and can still be applied.
pub const DIFF_BYTES: usize = 16 * MIB;
/// One untracked file of a checkout, for it to be copied into git's objects.
pub const UNTRACKED_FILE_BYTES: u64 = 4 * MIB as u64;
/// All such files together. The smallest are taken.
pub const UNTRACKED_BYTES: u64 = 16 * MIB as u64;
/// The files that a job adds in place, for them to be in its diff.
pub const NEW_FILES_BYTES: u64 = 256 * MIB as u64;
/// The ignored files that a worktree gets a copy of, other than installed dependencies.
pub const IGNORED_BYTES: u64 = 2048 * MIB as u64;
/// Lanes that get one task at once, and earlier jobs that a task takes as context.
pub const JOBS_PER_TASK: usize = 16;
/// The artifacts of one job that are fetched from another machine.
pub const REMOTE_OUT_BYTES: u64 = 1024 * MIB as u64;
/// The hosts and paths that one job is allowed, beyond those in the config.
pub const GRANTS: usize = 256;

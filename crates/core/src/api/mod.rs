//! Every operation, defined once: its input, its result and who may call it.
//!
//! The socket, the page, the tools, the command line and the library all call these. A request can be sent twice
//! under one [request id](crate::model::Origin::request_id), and has its effect once.

/// Defines operations, each as: its name on the wire, its input, its result, its callers and what it needs of them.
macro_rules! operations {
    ($(
        $(#[$meta:meta])*
        $method:literal $name:ident $(($inner:ty))? $({ $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })?
            -> $output:ty, for $callers:ident $(, |$input:ident| $access:expr)?;
    )*) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        #[allow(missing_docs, reason = "the operation's comment covers its fields")]
        $(#[$meta])*
        pub struct $name $((pub $inner);)? $({ $($(#[$field_meta])* pub $field: $type),* })?

        impl $crate::api::Operation for $name {
            const NAME: &str = $method;
            const CALLERS: $crate::rules::access::Callers = $crate::rules::access::$callers;
            type Output = $output;

            $(fn access(&self) -> Access {
                let $input = self;
                $access
            })?
        }
    )*};
}

mod children;
mod job_changes;
mod jobs;
mod ladder;
mod lanes;
mod plans;
mod session;
mod status;
mod upkeep;

use serde::{Serialize, de::DeserializeOwned};

use crate::rules::{Access, Callers};

pub use self::{
    children::*, job_changes::*, jobs::*, ladder::*, lanes::*, plans::*, session::*, status::*, upkeep::*,
};

/// A request to the runtime. The value is the input.
pub trait Operation: Serialize + DeserializeOwned + Send + 'static {
    /// The operation's name on the socket.
    const NAME: &str;
    /// Who may call the operation.
    const CALLERS: Callers;
    /// The operation's result.
    type Output: Serialize + DeserializeOwned + Send + 'static;

    /// What this request needs of its caller, besides being one of the [`Self::CALLERS`].
    fn access(&self) -> Access {
        Access::default()
    }
}

/// Gives the macro `$with` the names of all operations: first those that TypeScript has types for, then the others.
#[macro_export]
macro_rules! with_operations {
    ($with:ident) => {
        $with! {
            [
                Submit, SubmitEach, Steer, Cancel, Approve, ReadLogBack, ReadArtifact, Rebrief,
                Diff, Check, Apply, Discard, Rebase, Undo,
                SaveLane, RemoveLane, ListModels, Doctor,
                DryRun, EditTier, ClearTiers, RetryTier, ProbeRoutes,
                IsInScope, GetSessionSetup, GetNudge, RequestApproval, OptInSession,
            ],
            [
                GetJob, GetStoredJob, GetJobSummary, ListJobs, GetOverview, ListOpenJobs, Wait, WaitForQuestion,
                WaitForEnd, ReadLog, CancelAll, AskConsentAgain, Attach,
                SubmitPlan, WaitForPlan, ReadPlanNews,
                GetStatus, FindJobs, GetProgress, RetryParked, CancelEach,
                PeekDiff, TryChecks, ApplyAnyway,
                ListLanes, GetQuota,
                ListTiers, GetLadderSource, ProbeTiers, GetRouteTotals,
                SpawnChild, ContinueChild, SupplyContext, StopChildren, AuthorizeChild, ListChildren, GetChildCards,
                GetChildLabel, SendReport, PeekReports, CountReports, DrainReports, CompactReports,
                OptIn, GetSessionStatus, GetSessionJobs, WriteNote, FindNotes,
                GetStats, Export, Import, PruneLogs, PruneJobs, GetDamage, CheckStore, GetDeliveryFailures,
            ]
        }
    };
}

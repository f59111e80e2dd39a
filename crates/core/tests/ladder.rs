//! Routing and authority, for any ladder and any chain of grants. The seed is fixed, so a failure repeats.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

use std::time::Duration;

use laneway_core::{
    Authority, Timestamp,
    base::Session,
    model::{
        Approval, AutoOptIn, Child, ChildrenConfig, Ladder, NudgeRule, PackLimits, Route, RouteRequest,
        RouteTarget, RoutingRules, SessionRole, Tier, TierCondition,
    },
    rules::{SessionRights, children},
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

/// Settings that approve by themselves, up to `authority`.
fn approving(authority: Authority) -> ChildrenConfig {
    let nudges = NudgeRule { limit: 0, window: Duration::ZERO };
    ChildrenConfig {
        enabled: true,
        mode: AutoOptIn::Nobody,
        presets: Vec::new(),
        ledger_dir: ".dsh-supa".into(),
        ladder: Vec::new(),
        own_ladders: Vec::new(),
        rules: RoutingRules {
            tier_attempts: 2,
            max_moves: 2,
            retry_delay: Duration::ZERO,
            cooldown: Duration::ZERO,
        },
        max_children: 8,
        spawn_provider: "spawn".into(),
        child_preset: None,
        cli_timeout: None,
        result_bytes: 8000,
        coalesce: Duration::ZERO,
        auto_approve: true,
        authority,
        deny_blocking_questions: false,
        blocked_nudges: nudges,
        todo_nudges: nudges,
        pack: PackLimits { bytes: 0, file_bytes: 0, files: 0, messages: 0, message_bytes: 0 },
        digest_notes: 0,
    }
}

fn tags() -> impl Strategy<Value = Vec<String>> {
    prop::sample::subsequence(vec!["rust".to_owned(), "vision".to_owned()], 0..=2)
}

fn ladder() -> impl Strategy<Value = Ladder> {
    let condition = select(vec![
        TierCondition::Usable,
        TierCondition::Usable,
        TierCondition::Off,
        TierCondition::Unavailable { reason: String::new() },
        TierCondition::Cooling { reason: String::new(), until: Timestamp(9) },
        TierCondition::Marked { reason: String::new() },
    ]);
    (prop::collection::vec((1..=10u8, tags(), condition), 0..=10), any::<bool>()).prop_map(
        |(tiers, can_use_host)| {
            let tier = |(index, (ceiling, tags, condition)): (usize, _)| {
                let route = Route { target: RouteTarget::Parent, model: None, effort: None };
                (Tier { ceiling, tags, ..Tier::unlisted(&index.to_string(), route) }, condition)
            };
            Ladder { tiers: tiers.into_iter().enumerate().map(tier).collect(), can_use_host }
        },
    )
}

fn authority() -> impl Strategy<Value = Authority> {
    select(Authority::NAMES.map(|(_, level)| level).to_vec())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn routing_never_picks_an_unusable_tier_or_a_stronger_one_than_needed(ladder in ladder(), difficulty in 1..=10u8, needs in tags()) {
        let wish = RouteRequest { difficulty: Some(difficulty), tier: None, needs };
        let chain = ladder.choose(&wish).map(|choice| choice.chain).unwrap_or_default();
        let with = |wanted: fn(&TierCondition) -> bool| ladder.tiers.iter().filter(move |(_, condition)| wanted(condition)).map(|(tier, _)| tier);
        let mut usable: Vec<_> = with(|condition| *condition == TierCondition::Usable).collect();
        let has_tags = |tier: &&Tier| wish.needs.iter().all(|need| tier.tags.contains(need));
        if usable.iter().any(has_tags) {
            usable.retain(has_tags);
        }

        let Some(picked) = usable.iter().position(|tier| Some(*tier) == chain.first()) else {
            prop_assert!(usable.is_empty());
            let is_marked = with(|condition| matches!(condition, TierCondition::Marked { .. })).count() > 0;
            let is_cooling = with(|condition| matches!(condition, TierCondition::Cooling { .. })).count() > 0;
            let expected = (ladder.can_use_host && !is_cooling).then_some(if is_marked { "fallback" } else { "inherit" });
            prop_assert_eq!(chain.first().map(|tier| tier.id.as_str()), expected);
            return Ok(());
        };
        prop_assert!(usable[picked + 1..].iter().all(|weaker| weaker.ceiling < difficulty));
        prop_assert!(usable[picked].ceiling >= difficulty || (picked == 0));
        let down_then_up: Vec<_> = usable[picked..].iter().chain(usable[..picked].iter().rev()).copied().collect();
        prop_assert_eq!(chain.iter().collect::<Vec<_>>(), down_then_up);
        let ids: Vec<_> = chain.iter().map(|tier| tier.id.as_str()).collect();
        for (step, id) in ids.iter().enumerate() {
            prop_assert_eq!(ladder.after_failure(id, &wish, &ids[..step]), chain.get(step + 1).cloned());
        }
    }

    #[test]
    fn authority_never_rises_down_the_tree(
        own in authority(),
        is_trusted in any::<bool>(),
        grants in prop::collection::vec((authority(), authority()), 1..5),
        needs in authority(),
    ) {
        let supa = approving(if is_trusted { Authority::Full } else { Authority::Workspace });
        let session = Session { authority: own, ..Session::default() };
        let mut rights = SessionRights { session, role: SessionRole::Parent, child: None, scope: None };
        let top = rights.level(&supa);
        prop_assert!(top < Authority::Full || own == Authority::Full || is_trusted);

        // Whatever is asked for, and whatever a child's own host claims of it.
        for (asked, claimed) in grants {
            let above = rights.level(&supa);
            let child = Child {
                id: "child-1".parse().unwrap(),
                parent: String::new(),
                label: String::new(),
                workspace: "/".into(),
                level: Authority::Full,
                parent_authority: own,
                created_at: Timestamp(0),
            };
            let child = Child { parent_authority: own, ..children::with_level(child, &rights, &supa, asked) };
            (rights.role, rights.child, rights.session.authority) = (SessionRole::Child, Some(child), claimed);
            prop_assert!(rights.level(&supa) <= above.min(asked));
            prop_assert!(rights.approval(&supa, needs, None) == Approval::RefuseAndReport || needs <= above.min(top));
        }
    }
}

//! Reading a plan's file, by example and for any text and any order of tasks. The seed is fixed, so a failure repeats.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

use std::{collections::BTreeSet, time::Duration};

use jiff::tz::{TimeZone, offset};
use laneway_core::{
    Authority, JobId, Timestamp,
    base::PlanError,
    model::{Limit, ModelOptions, RouteRequest, Task},
    rules::plan::{LocalTime, Plan, Prerequisite},
};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

/// Reads `text` at the first midnight of the epoch, two hours east of Greenwich.
fn parse(text: &str) -> Plan {
    Plan::parse(text, &LocalTime { now: Timestamp(0), zone: TimeZone::fixed(offset(2)) })
}

#[track_caller]
fn sound(text: &str) -> Plan {
    let plan = parse(text);
    assert_eq!(plan.mistakes, [], "{text}");
    plan
}

#[track_caller]
fn only_task(text: &str) -> Task {
    let plan = sound(text);
    assert_eq!(plan.tasks.len(), 1, "{text}");
    plan.tasks[0].task.clone()
}

#[track_caller]
fn check_mistake(text: &str, start: &str) {
    let found: Vec<_> = PlanError::in_order(parse(text).mistakes).map(|it| it.to_string()).collect();
    assert!(found.len() == 1 && found[0].starts_with(start), "{text}\n{found:#?}");
}

#[test]
fn every_option_of_run_has_a_key() {
    let options = "lane: a\nreview: b\nonto: night\ncheck: [true, make]\nno-check: yes\nprotect: tests\nrepairs: 1\n\
        timeout: 1h\nworktree: true\ncwd: sub\nnew_session: true\nfile:\n  - a.rs\n  - b.rs\nlog: x.log\nimage: x.png\n\
        accept: It works, always\nreference: https://example.com/#top\nfrom: ext-1, 2\nmodel: m\neffort: high\n\
        speed: fast\nauthority: Full\nallowNet: example.com\nallow-read: ~/.aws\nallow-write: out # why\n";
    let expected = Task {
        checks: vec!["true".into(), "make".into()],
        no_check: true,
        protect: vec!["tests".into()],
        new_session: true,
        logs: vec!["x.log".into()],
        images: vec!["x.png".into()],
        acceptance: vec!["It works, always".into()],
        references: vec!["https://example.com/#top".into()],
        from_jobs: vec![JobId(1), JobId(2)],
        tuning: ModelOptions {
            model: Some("m".into()),
            effort: Some("high".into()),
            speed: Some("fast".into()),
        },
        allow_net: vec!["example.com".into()],
        allow_read: vec!["~/.aws".into()],
        allow_write: vec!["out".into()],
        ..Task::new("Go.").lane("a").review("b").onto("night").repairs(1).worktree().cwd("sub")
    };
    let expected =
        expected.file("a.rs").file("b.rs").timeout(Duration::from_hours(1)).authority(Authority::Full);
    assert_eq!(only_task(&format!("---\n{options}---\n## a\nGo.")), expected);
    assert_eq!(only_task(&format!("## a\n{options}Go.")), expected);
}

#[test]
fn a_heading_overrides_the_front_matter() {
    let plan = sound(
        "---\nlane: a\nreview: b\nonto: night\ncheck: make\nbudget: $5\nuntil: 07:00\nafter: base\n---\nFor all.\n\
         ## own\nReview: None\nonto: none\ncheck: one\ncheck: two\nbudget: 2M, 25%\nafter: ext-7, Routed\nGo.\n\
         ## routed\ndifficulty: 3\nneeds: rust\nno-check: true\nGo.\n## base\nGo.",
    );
    assert_eq!((&*plan.shared_text, &*plan.budget), ("For all.", &[Limit::Dollars(5.0)][..]));
    assert_eq!(plan.until, Some(Timestamp::from_seconds(5 * 3600)));
    let [base, routed, own] = &plan.tasks[..] else { panic!("{plan:?}") };
    let inherited = Task::new("Go.").cwd(".").review("b").onto("night");
    assert_eq!(base.task, inherited.clone().lane("a").check("make"));
    let wish = RouteRequest { difficulty: Some(3), needs: vec!["rust".into()], tier: None };
    assert_eq!(routed.task, Task { wish: Some(wish), no_check: true, ..inherited });
    let expected = Task::new("Go.").cwd(".").lane("a").check("one").check("two");
    assert_eq!(own.task, expected.budget(Limit::Tokens(2_000_000)).budget(Limit::Percent(25.0)));
    assert_eq!([&base.after, &routed.after], [&vec![], &vec![Prerequisite::Task(0)]]);
    assert_eq!(own.after, [Prerequisite::Job(JobId(7)), Prerequisite::Task(1)]);
}

#[test]
fn a_command_under_a_heading_is_taken_as_it_stands() {
    for command in
        ["true", "! grep TODO *.rs", "[ -f x ]", "[ 1 = 1 ]", "grep 'a: b #c' x", "\"./my tool\" -q"]
    {
        assert_eq!(only_task(&format!("## a\ncheck: {command}\nGo.")).checks, [command]);
    }
    assert_eq!(only_task("## a\ncheck: 'none' # quoted\nGo.").checks, ["none"]);
    assert_eq!(only_task("## a\ncheck: |\n  make\n  make test\nGo.").checks, ["make\nmake test"]);
}

#[test]
fn options_are_found_as_people_write_them() {
    for body in [
        "lane: b",
        "\nlane: b",
        "LANE :b  ",
        "  lane:\tb",
        "lane：b",
        "- lane: b",
        "# cheaper\nlane: b\n# for now",
        "<!-- why\n## not: a task -->\nlane: \"b\" <!-- so -->",
    ] {
        assert_eq!(only_task(&format!("## a\n{body}\n\nGo.")), Task::new("Go.").cwd(".").lane("b"), "{body}");
    }
}

#[test]
fn text_that_only_looks_like_an_option_or_a_heading_is_text() {
    for text in [
        "Note: mind the gap.\nGo.",
        "fix: the parser\n\nIt fails.",
        "https://example.com\nRead that.",
        "### Goal\nGo.",
        "```\nlane: b\n## no heading\n<!-- kept -->\n```",
        "Use:\n````md\n```\n## no heading\n```\n````",
        "1. ~~~\n   ## no heading\n   ~~~",
        "Use ```this``` and\n\n    ## that",
    ] {
        assert_eq!(only_task(&format!("## a\n{text}\n")), Task::new(text).cwd("."));
    }
    let late = sound("## a\nGo.\nlane: b");
    assert_eq!((late.tasks[0].task.lane.as_ref(), late.warnings[0].line), (None, 3));
}

#[test]
fn a_heading_gives_its_task_a_name() {
    let plan = sound(
        "  ## Port to C#\nGo.\n##\tA,  b ## <!-- c -->\nafter: port to c#\nGo.\n## 1\nafter: a, b\nGo.",
    );
    let names: Vec<_> = plan.tasks.iter().map(|task| (&*task.name, task.earlier_tasks().collect())).collect();
    assert_eq!(names, [("Port to C#", vec![]), ("A,  b", vec![0]), ("1", vec![1])]);
}

#[test]
fn a_mistake_under_a_heading_names_its_line() {
    for (lines, start) in [
        ("afer: x", "line 2: `afer` is not a key; write `after:`"),
        ("checks:\n- make", "line 2: `checks` is not a key; write `check:`"),
        ("\nDepends on: x", "line 3: `Depends on` is not a key; write `after:`"),
        ("**lane:** b", "line 2: `**lane` is not a key; write `lane:`"),
        ("lane = b", "line 2: write `lane:`"),
        ("colour: red", "line 2: `colour` is not a key; the keys are"),
        ("Note: mind this\nlane: b", "line 2: `Note` is not a key"),
        ("\nCheck: that it builds", "line 3: write `check:` if this is an option"),
        ("lane:", "line 2: `lane` has no value"),
        ("lane: a\nlane: b", "line 3: `lane` is set on line 2 already"),
        ("lane: [a, b]", "line 2: `lane` takes one value"),
        ("lane: a\ndifficulty: 3", "line 3: `difficulty` does not go with the `lane` of line 2"),
        ("needs: other", "line 2: `needs` names a tier's tag"),
        ("difficulty: 11", "line 2: the difficulty must be"),
        ("budget: $1,000", "line 2: `budget` cannot be `$1,000`"),
        ("until: 1969-01-01", "line 2: `until` cannot be"),
        ("onto: false", "line 2: `onto` cannot be `false`; write `none`"),
        ("after: a", "line 2: this is a cycle, `a` after `a`"),
        ("Go.\n```\n## b", "line 3: this code fence has no end"),
        ("Go.\n<!--\n## b", "line 3: this comment has no end"),
        ("Go.\n##b", "line 3: a heading needs a space"),
        ("Go.\n## ext-1", "line 3: `ext-1` is how jobs are named"),
    ] {
        check_mistake(&format!("## a\n{lines}\nGo."), start);
    }
}

#[test]
fn a_mistake_above_the_headings_is_reported_once() {
    for (top, start) in [
        ("---\nlanes: a\n---", "line 2: `lanes` is not a key; write `lane:`"),
        ("---\nlane: a\nonto:\n\n---", "line 3: `onto` has no value"),
        ("---\nlane:a\n---", "line 2: write each option as `key: value`"),
        ("---\n\ncheck: a: b\n---", "line 3: this is not valid YAML"),
        ("---\ncheck: ! grep TODO x\n---", "line 2: `check` takes text"),
        ("---\ncheck: [ -f x ]\n---", "line 2: YAML reads `[ … ]` as a list"),
        ("---\ncheck:\n  - a\n  - ''\n---", "line 2: `check` has no value"),
        ("---\nrepairs: 99\n---", "line 2: a job takes up to 10 repairs"),
        ("---\nafter: c\n---", "line 2: there is no task `c`"),
        ("---\nauthority: read-only\nonto: x\n---", "line 3: `onto` does not go with the `authority`"),
        ("---\nlane: a", "line 1: end the front matter"),
        ("onto: night", "line 1: `onto` is outside the front matter"),
        ("# Tonight\n---\nonto: night\n---", "line 3: `onto` is outside the front matter"),
        ("afer: x\nonto: night", "line 2: `onto` is outside the front matter"),
    ] {
        check_mistake(&format!("{top}\n## a\nGo.\n## b\nGo."), start);
    }
}

#[test]
fn only_its_own_text_and_its_branch_are_a_tasks_work() {
    let prints = |text: &str| sound(text).tasks.pop().map(|task| (task.work, task.definition)).unwrap();
    let (work, definition) = prints("---\nonto: x\n---\n## a\nOne\ntwo");
    assert_eq!(
        prints("\n## A\n\nonto: x\n\nOne  \n<!-- so -->\ntwo\n\n"),
        (work.clone(), definition.clone())
    );
    for top in ["onto: x\nlane: b\n---", "onto: x\nbudget: 2M\n---", "onto: x\n---\nFor all."] {
        let (same, other) = prints(&format!("---\n{top}\n## a\nOne\ntwo"));
        assert!(same == work && other != definition, "{top}");
    }
    assert_ne!(prints("---\nonto: y\n---\n## a\nOne\ntwo").0, work);
    assert_ne!(prints("---\nonto: x\n---\n## a\nOne\nthree").0, work);
}

/// A plan in which the task `t<n>` starts after those in `after[n]`.
fn graph_text(after: &[BTreeSet<usize>]) -> String {
    let task = |(own, after): (usize, &BTreeSet<usize>)| {
        format!(
            "## t{own}\n{}Go.\n",
            after.iter().map(|other| format!("after: t{other}\n")).collect::<String>()
        )
    };
    after.iter().enumerate().map(task).collect()
}

#[test]
fn the_longest_chain_and_the_longest_cycle_need_little_stack() {
    let read = || {
        let mut after: Vec<_> = (1..=1000).map(|next| BTreeSet::from([next % 1000])).collect();
        check_mistake(&graph_text(&after), "line 2999: this is a cycle, `t999` after `t0` after `t1`");
        after[999].clear();
        assert_eq!(sound(&graph_text(&after)).tasks[0].name, "t999");
        let nested = format!("---\ncheck: {}\n---\n## a\nGo.", "- ".repeat(20_000));
        assert!(!parse(&nested.replace(": -", ":\n -")).mistakes.is_empty());
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(read).unwrap().join().unwrap();
}

fn graph() -> impl Strategy<Value = Vec<BTreeSet<usize>>> {
    (1..9_usize).prop_flat_map(|tasks| {
        vec(prop_oneof![Just(BTreeSet::new()), proptest::collection::btree_set(0..tasks, 0..3)], tasks)
    })
}

/// Whether some of the tasks could never start.
fn has_cycle(after: &[BTreeSet<usize>]) -> bool {
    let mut done = BTreeSet::new();
    while let Some(next) = (0..after.len()).find(|task| !done.contains(task) && after[*task].is_subset(&done))
    {
        done.insert(next);
    }
    done.len() < after.len()
}

/// Lines that are made of the signs and words that mean something in a plan.
fn any_lines() -> impl Strategy<Value = Vec<String>> {
    let pieces = [
        "---", "## a", "## b", "##", "#", " ", "  ", "\t", "- ", "```", "~~~", "<!--", "-->", "after: ",
        "check: ", "lane:", "budget: ", "until: ", "afer:", "none", "a", "b", "$5", "8h", "[", "]", "{",
        "\"", "'", "|", "&a", "*a", "!", "?", ",", "=", "：", "泳", "\u{a0}", "Go.",
    ];
    let line = vec(select(pieces.to_vec()), 0..4).prop_map(|pieces| pieces.concat());
    (any::<bool>(), vec(line.clone(), 0..4), vec(line, 0..10)).prop_map(|(has_front_matter, top, body)| {
        let fence = || has_front_matter.then(|| "---".to_owned());
        fence().into_iter().chain(top).chain(fence()).chain(["## a".to_owned()]).chain(body).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn tasks_come_behind_what_they_start_after_or_a_cycle_is_reported(after in graph()) {
        let plan = parse(&graph_text(&after));
        prop_assert_eq!(plan.tasks.len(), after.len());
        prop_assert_eq!(!plan.mistakes.is_empty(), has_cycle(&after));
        let number = |place: usize| plan.tasks[place].name[1..].parse::<usize>().unwrap();
        for (place, task) in plan.tasks.iter().enumerate() {
            prop_assert!(task.earlier_tasks().all(|earlier| earlier < place));
            if plan.mistakes.is_empty() {
                prop_assert_eq!(&task.earlier_tasks().map(number).collect::<BTreeSet<_>>(), &after[number(place)]);
            }
        }
        if after.iter().enumerate().all(|(own, after)| after.iter().all(|other| *other < own)) {
            prop_assert!((0..after.len()).all(|place| number(place) == place));
        }
    }

    #[test]
    fn any_text_gives_valid_tasks_or_mistakes_on_its_lines(lines in any_lines()) {
        let plan = parse(&lines.join("\n"));
        prop_assert!(plan.mistakes.iter().chain(&plan.warnings).all(|it| (1..=lines.len()).contains(&it.line)));
        if plan.mistakes.is_empty() {
            prop_assert!(!plan.tasks.is_empty() && plan.tasks.iter().all(|task| task.task.validate().is_ok()));
        }
    }

    #[test]
    fn how_a_file_is_saved_changes_no_task(lines in any_lines(), end in select(vec!["\r\n", "\r", "  \n"])) {
        let (plain, saved) = (parse(&(lines.join("\n") + "\n")), parse(&format!("\u{feff}{}{end}", lines.join(end))));
        let tasks = |plan: &Plan| plan.tasks.iter().map(|task| (task.name.clone(), task.work.clone())).collect::<Vec<_>>();
        prop_assert_eq!(plain.mistakes.is_empty(), saved.mistakes.is_empty());
        prop_assert!(!plain.mistakes.is_empty() || tasks(&plain) == tasks(&saved));
    }
}

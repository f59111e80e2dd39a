//! Puts a plan's tasks in an order in which each comes behind those that it starts after.

use itertools::Itertools;

use super::{Findings, Key, PlannedTask, Prerequisite};

/// How many of a cycle's tasks its message names.
const NAMED_TASKS: usize = 12;

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    /// The task is at this depth of the path that is being followed.
    Open(usize),
    /// The task has this place in the order.
    Placed(usize),
}

/// `tasks` in the file's order, except that what a task starts after is moved ahead of it. The link that closes a
/// cycle is a mistake, and is left out.
pub(super) fn sorted(mut tasks: Vec<PlannedTask>, found: &mut Findings) -> Vec<PlannedTask> {
    let (mut visits, mut placed) = (vec![Visit::Unseen; tasks.len()], 0);
    for start in 0..tasks.len() {
        if !matches!(visits[start], Visit::Unseen) {
            continue;
        }
        visits[start] = Visit::Open(0);
        // Each task on the path comes with how many of its prerequisites have been looked at.
        let mut path = vec![(start, 0)];
        while let Some((task, looked_at)) = path.pop() {
            let Some(prerequisite) = tasks[task].after.get(looked_at) else {
                (visits[task], placed) = (Visit::Placed(placed), placed + 1);
                continue;
            };
            path.push((task, looked_at + 1));
            let Prerequisite::Task(earlier) = *prerequisite else { continue };
            match visits[earlier] {
                Visit::Unseen => {
                    visits[earlier] = Visit::Open(path.len());
                    path.push((earlier, 0));
                }
                Visit::Open(depth) => report_cycle(&tasks, task, &path[depth..], found),
                Visit::Placed(_) => {}
            }
        }
    }
    let place = |task: usize| if let Visit::Placed(place) = visits[task] { place } else { task };
    for (own, task) in tasks.iter_mut().enumerate() {
        task.after.retain_mut(|prerequisite| {
            let Prerequisite::Task(earlier) = prerequisite else { return true };
            *earlier = place(*earlier);
            *earlier < place(own)
        });
    }
    tasks.into_iter().enumerate().sorted_by_key(|(own, _)| place(*own)).map(|(_, task)| task).collect()
}

/// Reports the `cycle` that ends with the task `last`, unless one has just been reported at the same line.
fn report_cycle(tasks: &[PlannedTask], last: usize, cycle: &[(usize, usize)], found: &mut Findings) {
    let (line, name) = (tasks[last].line_of(Key::After), &tasks[last].name);
    if found.mistakes.last().is_some_and(|mistake| mistake.line == line) {
        return;
    }
    let others = cycle[..cycle.len() - 1].iter().map(|(task, _)| format!("`{}`", tasks[*task].name));
    let more = (cycle.len() - 1).checked_sub(NAMED_TASKS).filter(|more| *more > 0);
    let names = others.take(NAMED_TASKS).chain(more.map(|more| format!("{more} more")));
    let names = names.chain([format!("`{name}`")]).join(" after ");
    found.mistake(line, format!("this is a cycle, `{name}` after {names}; take one `after` out"));
}

//! `attach` opens a job's thread in each ACP agent's own terminal program. `tests/agents` has Claude Code and Codex.

use crate::{
    rig::{Product, answer},
    sandbox::eventually,
};

macro_rules! for_each {
    ($($product:ident)*) => {$(
        mod $product {
            #[test]
            #[ignore = "needs the pinned tools: run scripts/conformance"]
            fn opens_the_thread() {
                super::opens_the_thread(stringify!($product));
            }
        }
    )*};
}

for_each!(gemini qwen opencode copilot kimi goose);

fn opens_the_thread(product: Product) {
    let rig = crate::set_up(product);
    assert_eq!(answer(&rig.run("@@say Heron")), "Heron");
    let mut terminal = rig.attach("ext-1");
    // goose shows no earlier turn, and refuses a thread that it does not have.
    let sign = if product == "goose" { "goose is ready" } else { "Heron" };
    eventually(sign, || {
        if terminal.has_shown("Trust") || terminal.has_shown("trust") {
            terminal.press("\r");
        }
        terminal.has_shown(sign).then_some(())
    });
}

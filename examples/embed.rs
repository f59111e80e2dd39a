//! Runs Laneway inside your own program: a job on the first installed agent CLI, then a follow-up.
//!
//!     cargo run --example embed -- HOME "a task" "a follow-up"

use laneway::{Cursor, Event, Runtime, Task};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let runtime = Runtime::open(args.next().ok_or("usage: embed HOME TASK...")?).await?;

    for text in args {
        // From here on the job is on disk. If this program dies, the next one to open the home picks it up.
        let job = runtime.submit(Task::new(text)).await?;

        let mut cursor = Cursor::default();
        while let entries @ [_, ..] = &runtime.follow(job.id, &mut cursor).await?[..] {
            for entry in entries {
                if let Event::ToolCall { name, input, .. } = &entry.event {
                    println!("{}: {name} {input}", job.id);
                }
            }
        }

        let job = runtime.wait(job.id).await?;
        println!(
            "{} {}: {}",
            job.id,
            job.status,
            job.result_text.or(job.last_error).or(job.note).unwrap_or_default()
        );
    }

    runtime.shutdown().await;
    Ok(())
}

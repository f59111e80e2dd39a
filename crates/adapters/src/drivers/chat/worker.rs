//! One lane's requests. The server remembers nothing, so each request carries the thread.

use async_trait::async_trait;
use laneway_core::{
    Event, Failure, FailureKind,
    model::{Exchange, Outcome, Turn},
    ports::driver::{Abilities, Launch, Link, Worker},
};
use serde_json::{Value, json};

use super::{client::Client, endpoint::Endpoint, reply::Reply};
use crate::drivers::image::Image;

const SYSTEM: &str = "You have no tools, and cannot open or change any file. Work from the messages alone, \
                      put everything in your answer, and say so if something that you need is not in them.";

pub(super) struct ChatWorker {
    launch: Launch,
    endpoint: Endpoint,
    client: Option<Client>,
    /// A model that found the thread too long, and the size of request that it then took.
    max_bytes: Option<(String, usize)>,
}

impl ChatWorker {
    pub fn new(launch: &Launch, endpoint: Endpoint) -> Self {
        Self { launch: launch.clone(), endpoint, client: None, max_bytes: None }
    }

    /// Asks with as much of the thread as the model takes. Only the server knows how much that is.
    async fn run_turn(&mut self, turn: &Turn, link: &dyn Link, reply: &mut Reply) -> Result<(), Failure> {
        let client = self.client()?;
        let model = self.model(turn)?.clone();
        let images = Image::attached_to(turn)?;
        let mut max_bytes = self.max_bytes.as_ref().filter(|(known, _)| *known == model).map(|it| it.1);
        loop {
            let budget = max_bytes.map_or(usize::MAX, |max| max.saturating_sub(turn.prompt.len()));
            let past = newest(&turn.history, budget.min(self.endpoint.history_bytes));
            let asked = client.complete(&self.request(turn, &model, past, &images), reply, link).await;
            let is_too_long = asked.as_ref().is_err_and(|it| it.kind == FailureKind::Context);
            if is_too_long && reply.is_blank() && !past.is_empty() {
                max_bytes = Some((past.iter().map(size).sum::<usize>() + turn.prompt.len()) * 3 / 4);
                continue;
            }
            asked?;
            self.max_bytes = max_bytes.map(|max_bytes| (model, max_bytes));
            if past.len() < turn.history.len() {
                let text =
                    format!("the thread was too long, and was trimmed; earlier jobs sent: {}", past.len());
                link.warn(text);
            }
            return Ok(());
        }
    }

    /// The client keeps its connection from turn to turn. The key is read afresh, in case it was replaced.
    fn client(&mut self) -> Result<Client, Failure> {
        let Self { endpoint, launch, .. } = self;
        let client = self.client.take().map_or_else(|| Client::new(endpoint, &launch.env), Ok)?;
        self.client.insert(client).clone().with_key(endpoint, &launch.env, &launch.home)
    }

    fn model<'a>(&'a self, turn: &'a Turn) -> Result<&'a String, Failure> {
        turn.tuning.model.as_ref().or(self.endpoint.model.as_ref()).ok_or_else(|| {
            let id = &self.launch.product.id;
            let message = format!("no model is chosen; set the lane's `model`, or `products.{id}.api.model`");
            Failure::new(FailureKind::Config, message)
        })
    }

    fn request(&self, turn: &Turn, model: &str, past: &[Exchange], images: &[Image]) -> Value {
        let message = |role: &str, content: Value| json!({ "role": role, "content": content });
        let mut messages = vec![message("system", self.endpoint.system.as_deref().unwrap_or(SYSTEM).into())];
        for Exchange { prompt, answer } in past {
            messages.extend([message("user", json!(prompt)), message("assistant", json!(answer))]);
        }
        let image = |Image { media_type, base64 }: &Image| json!({ "type": "image_url", "image_url": { "url": format!("data:{media_type};base64,{base64}") } });
        let parts =
            || [json!({ "type": "text", "text": turn.prompt })].into_iter().chain(images.iter().map(image));
        // Some servers take nothing but a string.
        messages
            .push(message("user", if images.is_empty() { json!(turn.prompt) } else { parts().collect() }));

        let mut body = self.endpoint.body.clone();
        body.entry("stream_options").or_insert(json!({ "include_usage": true }));
        body.retain(|_, value| !value.is_null());
        let chosen = [("reasoning_effort", &turn.tuning.effort), ("service_tier", &turn.tuning.speed)];
        body.extend(chosen.into_iter().filter_map(|(name, it)| Some((name.into(), json!(it.as_ref()?)))));
        let own = [("model", model.into()), ("messages", messages.into()), ("stream", true.into())];
        body.extend(own.map(|(name, value)| (name.to_owned(), value)));
        body.into()
    }
}

#[async_trait]
impl Worker for ChatWorker {
    fn stays_warm(&self) -> bool {
        false
    }

    fn abilities(&self) -> Abilities {
        Abilities { streams: true, steers: false, interrupts: true }
    }

    async fn prepare(&mut self, turn: &Turn, _: &dyn Link) -> Result<(), Failure> {
        self.client().and(self.model(turn)).map(drop)
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let id = turn.thread.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        link.emit(Event::Thread { id });
        let mut reply = Reply::default();
        let ended = tokio::select! {
            biased;
            _ = link.control() => Err(Failure::new(FailureKind::Interrupted, "the request was abandoned")),
            ended = self.run_turn(turn, link, &mut reply) => ended,
        };
        reply.finish(ended.err(), link)
    }
}

/// The longest end of `history` that fits in `budget` bytes.
fn newest(history: &[Exchange], mut budget: usize) -> &[Exchange] {
    let overflows = |exchange| budget.checked_sub(size(exchange)).map(|rest| budget = rest).is_none();
    &history[history.iter().rposition(overflows).map_or(0, |index| index + 1)..]
}

fn size(exchange: &Exchange) -> usize {
    exchange.prompt.len() + exchange.answer.len()
}

//! The ConfigEditor actor: the one writer of the config file. It makes each edit once, however often that is sent.

use std::sync::Arc;

use laneway_core::{
    Result, StoreResult,
    model::{Config, LaneEdit, Origin, TierEdit},
    records::{EditReceipt, Records},
};
use ractor::ActorRef;

use crate::{
    shared::{CurrentConfig, DirectoryResolver, ProductStates},
    tree::registry::{RegistryHandle, Reply, SupervisedActor},
};

needs! { records: Records, config: Arc<CurrentConfig>, directories: DirectoryResolver, products: Arc<ProductStates> }

pub(crate) struct ConfigEditorActor(Arc<Needs>);

#[derive(Clone)]
pub(crate) struct ConfigEditorHandle(pub RegistryHandle<ConfigEditorActor>);

#[derive(Clone)]
pub(crate) enum ConfigEdit {
    Lane(LaneEdit),
    /// An edit of the ladder of the caller's directory.
    Tier(TierEdit),
}

pub(crate) struct Message(Origin, String, ConfigEdit, Reply<String>);

impl ConfigEditorHandle {
    /// Gives the id of the lane or tier that `edit` is about. `request` is its fingerprint.
    pub async fn edit(&self, origin: &Origin, request: String, edit: ConfigEdit) -> Result<String> {
        self.0.ask(&(), |reply| Message(origin.clone(), request.clone(), edit.clone(), reply)).await
    }
}

impl SupervisedActor for ConfigEditorActor {
    type Key = ();
    type Needs = Needs;
    type Message = Message;

    fn name((): &()) -> String {
        "the editor of the config".into()
    }

    fn load(needs: Arc<Needs>, (): (), _: ActorRef<Message>) -> StoreResult<Self> {
        Ok(Self(needs))
    }

    async fn handle(&mut self, Message(origin, request, edit, reply): Message) -> StoreResult<()> {
        let _ = reply.send(self.0.edit(&origin, &request, edit).await);
        Ok(())
    }
}

impl Needs {
    async fn edit(&self, origin: &Origin, request: &str, edit: ConfigEdit) -> Result<String> {
        let (config, file) = (self.config.load()?, &self.config.file);
        if let Some(receipt) = self.records.edit_receipt(request)?.filter(|it| it.is_made(&config)) {
            return Ok(receipt.subject);
        }
        match edit {
            ConfigEdit::Lane(edit) => {
                let offered: Vec<_> =
                    self.products.offered_lanes(&config, &origin.env).into_iter().cloned().collect();
                let edit = edit.resolved(&config);
                edit.check(&config, &offered)?;
                self.write(request, edit.lane.to_string(), &config, || file.edit(&edit, &offered)).await
            }
            ConfigEdit::Tier(edit) => {
                let edit = edit.resolved(&config);
                if origin.caller.session().is_some() {
                    edit.check_machine(&config)?;
                }
                let (nearest, tiers) = self.directories.ladder(origin, &config);
                // A caller that is in no directory edits the common ladder.
                let is_new = edit.own_ladder
                    && !origin.cwd.as_os_str().is_empty()
                    && nearest.as_ref().is_none_or(|(directory, _)| *directory != origin.cwd);
                let copy = is_new.then(|| origin.cwd.to_string_lossy());
                let write =
                    || file.edit_ladder(&edit, nearest.map(|(_, key)| key), copy.as_deref()).map(drop);
                self.write(request, edit.locate(tiers)?.0, &config, write).await
            }
        }
    }

    /// Runs `write` between the two commits of the receipt for an edit of `subject`.
    async fn write(
        &self,
        request: &str,
        subject: String,
        config: &Config,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<String> {
        self.store_receipt(request, Some(EditReceipt::begun(subject.clone(), config))).await?;
        let written = write();
        // This commit also tells the pages that the config has changed.
        self.store_receipt(request, written.is_ok().then(|| EditReceipt::made(subject.clone()))).await?;
        written.map(|()| subject)
    }

    async fn store_receipt(&self, request: &str, receipt: Option<EditReceipt>) -> StoreResult<()> {
        let mut batch = self.records.batch();
        batch.put_edit_receipt(request, receipt)?;
        batch.commit().await
    }
}

//! Edits of the config file. Each is made once, however often its request is sent.

use laneway_core::{
    Error,
    base::id::fingerprint,
    model::{
        config::{Config, LaneEdit, TierEdit},
        origin::Origin,
    },
    records::EditReceipt,
};

use super::Supervisor;

impl Supervisor {
    /// Changes a lane.
    pub async fn edit_lane(&self, origin: &Origin, edit: &LaneEdit, request_id: &str) -> Result<(), Error> {
        origin.caller.check_writes("change lanes")?;
        let prepare = |config: &Config| {
            let offered: Vec<_> = self.offered_lanes(config, &origin.env).into_iter().cloned().collect();
            let edit = edit.resolved(config);
            edit.check(config, &offered)?;
            Ok((edit.lane.to_string(), move || self.context.ports.settings.edit(&edit, &offered)))
        };
        self.edit_once(origin, request_id, prepare).await.map(drop)
    }

    /// Changes the ladder of the caller's directory, and gives the tier's id.
    pub async fn edit_ladder(
        &self,
        origin: &Origin,
        edit: &TierEdit,
        request_id: &str,
    ) -> Result<String, Error> {
        origin.caller.check_writes("change the ladder")?;
        let prepare = |config: &Config| {
            let edit = edit.resolved(config);
            origin.caller.session().map_or(Ok(()), |_| edit.check_machine(config))?;
            let (nearest, tiers) = self.ladder_at(origin, config);
            let is_new =
                edit.own_ladder && nearest.as_ref().is_none_or(|(directory, _)| *directory != origin.cwd);
            let copy = is_new.then(|| origin.cwd.to_string_lossy());
            let (id, key) = (edit.locate(tiers)?.0, nearest.map(|(_, key)| key.to_owned()));
            let settings = &self.context.ports.settings;
            Ok((id, move || settings.edit_ladder(&edit, key.as_deref(), copy.as_deref()).map(drop)))
        };
        self.edit_once(origin, request_id, prepare).await
    }

    /// Gives the id of the lane or tier that an edit is about. `prepare` gives that id, and what writes the file.
    async fn edit_once<Write: FnOnce() -> Result<(), Error>>(
        &self,
        origin: &Origin,
        request_id: &str,
        prepare: impl FnOnce(&Config) -> Result<(String, Write), Error>,
    ) -> Result<String, Error> {
        let request = fingerprint([origin.caller.session().map_or("", |session| &session.id), request_id]);
        let _one_at_a_time = self.context.config_edits.lock().await;
        let config = self.config()?;
        if let Some(receipt) = self.context.records.edit_receipt(&request)?.filter(|it| it.is_made(&config)) {
            return Ok(receipt.subject);
        }
        let (subject, write) = prepare(&config)?;
        self.store_receipt(&request, Some(EditReceipt::begun(subject.clone(), &config))).await?;
        let written = write();
        // This commit also tells the pages that the config has changed.
        self.store_receipt(&request, written.is_ok().then(|| EditReceipt::made(subject.clone()))).await?;
        written.map(|()| subject)
    }

    async fn store_receipt(&self, request: &str, receipt: Option<EditReceipt>) -> Result<(), Error> {
        let mut batch = self.context.records.batch();
        batch.put_edit_receipt(request, receipt)?;
        Ok(batch.commit().await?)
    }
}

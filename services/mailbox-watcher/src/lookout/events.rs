//! Turns file events into hints. This runs on notify's thread, so that the events of temporary
//! files never wake the courier.

use std::{
    io,
    path::{Path, PathBuf},
    sync::mpsc::Sender,
};

use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode,
    Watcher as _,
    event::{CreateKind, ModifyKind, RemoveKind, RenameMode},
};

use crate::{courier::Input, mailbox::is_mail};

pub(crate) enum Hint {
    RenamedIn(PathBuf),
    /// Created or changed in place.
    Written(PathBuf),
    Gone(PathBuf),
    /// This folder may hold files for which no event came.
    Unseen(PathBuf),
    FolderLost,
    /// Events can no longer be relied on.
    Failed(notify::Error),
}

pub(super) fn watch(inbox: &Path, courier: Sender<Input>) -> notify::Result<RecommendedWatcher> {
    let root = inbox.to_owned();
    let handler = move |event: notify::Result<Event>| {
        let hint = match event {
            Ok(event) => hint(&root, event),
            Err(error) if is_about_a_lost_path(&error) => Some(Hint::FolderLost),
            Err(error) => Some(Hint::Failed(error)),
        };
        if let Some(hint) = hint {
            courier.send(Input::Hint(hint)).ok();
        }
    };
    let kinds = EventKindMask::CORE - EventKindMask::MODIFY_META;
    let config = Config::default().with_follow_symlinks(false).with_event_kinds(kinds);
    let mut watcher = RecommendedWatcher::new(handler, config)?;
    watcher.watch(inbox, RecursiveMode::Recursive)?;
    Ok(watcher)
}

fn hint(inbox: &Path, mut event: Event) -> Option<Hint> {
    if event.need_rescan() {
        return Some(Hint::Unseen(inbox.to_owned()));
    }
    let path = event.paths.pop()?;
    if path == inbox {
        return Some(Hint::FolderLost);
    }
    let is_mail = is_mail(inbox, &path);
    match event.kind {
        // Its two halves are reported as well.
        EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => None,
        EventKind::Remove(RemoveKind::Folder) if !is_mail => Some(Hint::FolderLost),
        EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(RenameMode::From)) => {
            is_mail.then_some(Hint::Gone(path))
        }
        EventKind::Modify(ModifyKind::Name(_)) if is_mail => Some(Hint::RenamedIn(path)),
        EventKind::Modify(ModifyKind::Name(_)) => path.is_dir().then_some(Hint::Unseen(path)),
        EventKind::Create(CreateKind::Folder) if !is_mail => Some(Hint::Unseen(path)),
        EventKind::Create(_) | EventKind::Modify(_) => is_mail.then_some(Hint::Written(path)),
        _ => None,
    }
}

fn is_about_a_lost_path(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::Io(error) => error.kind() == io::ErrorKind::NotFound,
        kind => matches!(kind, ErrorKind::PathNotFound | ErrorKind::WatchNotFound),
    }
}

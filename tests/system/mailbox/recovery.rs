//! Mail arrives once, whatever was down, killed, deleted or unwritable.

use std::fs;

use shogun_proto::v1::event::Kind;
use shogun_proto::v1::{DeleteThreadRequest, Event};
use shogun_tests::{Workspace, eventually};

use super::{INBOX, PostOffice, TO_KING, bodies, set_mtime, standard};

#[tokio::test]
async fn mail_present_at_start_goes_once_by_mtime_then_name_whatever_the_clock() {
    let mut office = PostOffice::without_watcher(Workspace::drill()).await;
    let thread = office.new_thread().await;
    for (number, mtime, body) in [(1, 4_000_000_000, "d"), (2, 20, "b"), (3, 20, "c"), (4, 10, "a")]
    {
        set_mtime(&office.report(&standard(&thread, number), body), mtime);
    }
    office.start_watcher().await;
    assert_eq!(bodies(&office.all().await), ["a", "b", "c", "d"]);

    office.kill_watcher().await;
    office.report("later.md", "e");
    office.start_watcher().await;
    assert_eq!(bodies(&office.all().await), ["a", "b", "c", "d", "e"]);
}

#[tokio::test]
async fn our_own_files_found_at_start_go_whole_and_in_the_recorded_order() {
    let mut office = PostOffice::without_watcher(Workspace::drill()).await;
    let thread = office.new_thread().await;
    for (body, mtime) in [("first", 30), ("second", 20), ("third", 10)] {
        let name = office.registry.send(&thread, "", body).await.message_id;
        // As a power cut leaves a file that was never synced.
        set_mtime(&office.workspace.drop_mail("king", "shogun", &format!("{name}.md"), ""), mtime);
    }
    office.start_watcher().await;

    assert_eq!(bodies(&office.all().await), ["first", "second", "third"]);
    assert_eq!(office.workspace.files_under(".shogun/rejected").len(), 0);
}

#[tokio::test]
async fn a_kill_between_accept_and_archive_repeats_nothing() {
    let mut office = PostOffice::open().await;
    let thread = office.new_thread().await;
    // A file in the place of the thread's history holds the watcher between the two steps.
    let obstacle = office.workspace.path(format!(".shogun/history/{thread}"));
    office.workspace.write(&obstacle, "");
    office.report(&standard(&thread, 1), "standard");
    office.report("by hand.md", "hand-named");
    office.registry.send(&thread, "", "our own").await;
    let accepted = office.first(3).await;
    office.watcher_says("cannot move to history").await;
    office.kill_watcher().await;
    assert_eq!(office.workspace.files_under(INBOX).len(), 3);

    fs::remove_file(&obstacle).unwrap();
    office.start_watcher().await;
    assert_eq!(bodies(&office.all().await), bodies(&accepted));
    assert_eq!(office.workspace.files_under(obstacle).len(), 3);
}

#[tokio::test]
async fn what_cannot_be_written_is_reported_and_goes_on_once_it_can() {
    let mut office = PostOffice::without_watcher(Workspace::drill()).await;
    let thread = office.new_thread().await;
    let [inbox, history] = [format!("{INBOX}/shogun"), format!(".shogun/history/{thread}")];
    for obstacle in [&inbox, &history] {
        office.workspace.write(obstacle, "");
    }
    office.watcher = Some(office.workspace.spawn(&["serve", "mailbox-watcher"]));
    for body in ["first", "second"] {
        office.registry.send(&thread, "", body).await;
    }
    office.watcher_says("cannot write").await;

    fs::remove_file(office.workspace.path(inbox)).unwrap();
    office.watcher_says("cannot move to history").await;
    fs::remove_file(office.workspace.path(&history)).unwrap();

    office.first(2).await;
    assert_eq!(bodies(&office.all().await), ["first", "second"]);
    assert_eq!(office.workspace.files_under(history).len(), 2);
}

#[tokio::test]
async fn files_wait_for_a_registry_that_is_down() {
    let office = PostOffice::open().await;
    office.report("before.md", "before");
    office.delivered("before").await;
    let office = office
        .restart_registry(|workspace| {
            workspace.drop_mail("shogun", "king", "命令.md", "during");
        })
        .await;

    assert_eq!(office.delivered("during").await.title, "命令");
    assert_eq!(bodies(&office.all().await), ["before", "during"]);
}

#[tokio::test]
async fn a_deleted_mailbox_comes_back() {
    let office = PostOffice::open().await;
    office.report("before.md", "before");
    office.archived(&office.delivered("before").await).await;

    fs::remove_dir_all(office.workspace.path(INBOX)).unwrap();
    office.appears(format!(".shogun/{TO_KING}")).await;
    office.report("after.md", "after");
    assert_eq!(bodies(&office.all().await), ["before", "after"]);
}

#[tokio::test]
async fn a_second_watcher_stands_by_and_takes_over() {
    let mut office = PostOffice::open().await;
    let mut standby = office.workspace.spawn(&["serve", "mailbox-watcher"]);
    standby.line_with("standing by").await;
    office.report("a.md", "first");
    office.delivered("first").await;

    office.kill_watcher().await;
    office.report("a.md", "second");
    assert_eq!(bodies(&office.all().await), ["first", "second"]);
}

#[tokio::test]
async fn a_thread_deleted_while_the_watcher_was_down_loses_its_files_and_no_others() {
    let mut office = PostOffice::open().await;
    let (doomed, spared) = (office.new_thread().await, office.new_thread().await);
    for thread in [&doomed, &spared] {
        office.report(&standard(thread, 1), "delivered");
    }
    office.drained().await;
    office.kill_watcher().await;
    for thread in [&doomed, &spared] {
        office.report(&standard(thread, 2), "waiting");
    }

    let mut threads = office.registry.thread_service();
    let request = DeleteThreadRequest { thread_id: doomed.clone() };
    // The registry may hold its answer until the files are gone.
    let deleting = tokio::spawn(async move { threads.delete_thread(request).await });
    let is_deletion = |event: &Event| matches!(event.kind, Some(Kind::ThreadDeleted(_)));
    office.registry.wait_event("the deletion", |event| is_deletion(event).then_some(())).await;
    office.start_watcher().await;
    deleting.await.unwrap().unwrap();

    let history = office.workspace.path(format!(".shogun/history/{doomed}"));
    eventually("the history to go", async || (!history.exists()).then_some(())).await;
    office.drained().await;
    assert_eq!(office.workspace.files_under(format!(".shogun/history/{spared}")).len(), 2);
    assert_eq!(office.workspace.files_under(".shogun/rejected").len(), 0);
}

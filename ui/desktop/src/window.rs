//! The one window, and what the page in it may do.

use std::thread;

use gtk::gio;
use tauri::{
    RunEvent, Url, WebviewUrl, WebviewWindowBuilder,
    webview::{DownloadEvent, NewWindowResponse, PermissionKind, PermissionResponse},
};
use webkit2gtk::{
    ContextMenuAction, ContextMenuExt, ContextMenuItemExt, SecurityOrigin, SettingsExt,
    UserContentManagerExt, WebContextExt, WebView, WebViewExt,
};

use crate::{
    Result, dialogs,
    links::{Way, way},
    server::{Page, Server},
};

/// The process ends when the window is closed.
pub fn show(server: Server, Page { url, storage }: Page) -> Result<()> {
    let app = tauri::Builder::default().build(tauri::generate_context!())?;
    let (page, opener) = (url.clone(), url.clone());
    let window = WebviewWindowBuilder::new(&app, "canvas", WebviewUrl::External("about:blank".parse()?))
        .title("Quiver")
        .inner_size(1440.0, 900.0)
        .min_inner_size(640.0, 420.0)
        .prevent_overflow()
        .data_directory(storage)
        // Otherwise Tauri takes dropped files for itself.
        .disable_drag_drop_handler()
        .on_navigation(move |link| follow(&page, link))
        .on_new_window(move |link, _| {
            follow(&opener, &link);
            NewWindowResponse::Deny
        })
        .on_permission_request(|_, kind| match kind {
            PermissionKind::Notifications => PermissionResponse::Allow,
            _ => PermissionResponse::Deny,
        })
        .on_download(|_, event| match event {
            DownloadEvent::Requested { destination, .. } => {
                dialogs::save_as(destination).map(|chosen| *destination = chosen).is_some()
            }
            _ => true,
        })
        .build()?;
    window.with_webview(move |view| {
        prepare(&view.inner(), url.clone());
        view.inner().load_uri(url.as_str());
    })?;

    // Once the server is gone, another program could take its port, and be shown as the page.
    thread::spawn(move || {
        let reason = server.wait();
        let _ = window.with_webview(move |view| {
            view.inner().terminate_web_process();
            gtk::glib::idle_add_local_once(move || {
                dialogs::failure(&reason);
                leave(1);
            });
        });
    });
    app.run(|_, event| {
        if let RunEvent::Exit = event {
            leave(0);
        }
    });
    Ok(())
}

/// Skips the libraries' exit handlers, which free what their own threads are still using.
fn leave(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}

/// Whether the link may be shown in the window. One that leads outside is offered to the user.
fn follow(page: &Url, link: &Url) -> bool {
    let way = way(page, link);
    if way == Way::Outside {
        let address = link.to_string();
        dialogs::ask("Open this link outside Quiver?", link.as_str(), "Open", move || {
            if let Err(error) = gio::AppInfo::launch_default_for_uri(&address, gio::AppLaunchContext::NONE) {
                eprintln!("quiver-desktop: cannot open the link: {error}; set a default browser");
            }
        });
    }
    way == Way::Inside
}

/// Must run before anything is loaded: the page's process takes its permissions when it starts.
fn prepare(view: &WebView, url: Url) {
    // The page needs nothing of Tauri, so no frame gets a way to it.
    if let Some(content) = view.user_content_manager() {
        content.remove_all_scripts();
        content.unregister_script_message_handler("ipc");
    }
    if let Some(settings) = WebViewExt::settings(view) {
        settings.set_enable_fullscreen(false);
        settings.set_enable_media_stream(false);
        settings.set_enable_webrtc(false);
    }
    if let Some(context) = WebViewExt::context(view) {
        let origin = SecurityOrigin::for_uri(url.as_str());
        context.initialize_notification_permissions(&[&origin], &[]);
    }
    view.connect_context_menu(|_, menu, _, _| {
        use ContextMenuAction::{GoBack, GoForward, OpenFrameInNewWindow, OpenLinkInNewWindow, Stop};
        let needless = [GoBack, GoForward, Stop, OpenFrameInNewWindow, OpenLinkInNewWindow];
        menu.items()
            .iter()
            .filter(|item| needless.contains(&item.stock_action()))
            .for_each(|item| menu.remove(item));
        false
    });
    view.connect_web_process_terminated(move |view, reason| {
        if reason != webkit2gtk::WebProcessTerminationReason::TerminatedByApi {
            let (view, url) = (view.clone(), url.clone());
            let detail = "The cards keep running.";
            dialogs::ask("The page has crashed", detail, "Reload", move || view.load_uri(url.as_str()));
        }
    });
}

//! The kind of card, and how Chromium is started.

use wire::{
    kind::{Console, Gift, Kind, Launch, Role, Runs, Tools},
    plan::{HOME, PROXY_PORT, Plan},
};

pub const OWN_SANDBOX: &str = "Chromium's own sandbox is off, since it cannot start inside Quiver's: \
    a page that breaks into Chromium gets this card's profile, sites and ports";

/// Chromium wants its pipes as descriptors 3 and 4. The locks are those of a start that was killed.
const STARTER: &str = r#"rm -f "$HOME"/profile/Singleton*; exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

const FLAGS: &str = "--headless --remote-debugging-pipe --no-sandbox --disable-gpu --disable-dev-shm-usage \
    --no-first-run --no-default-browser-check --password-store=basic --mute-audio --log-level=3 \
    --disable-extensions --disable-component-extensions-with-background-pages --disable-default-apps \
    --disable-breakpad --disable-back-forward-cache --disable-backgrounding-occluded-windows \
    --disable-renderer-backgrounding --disable-smooth-scrolling --deny-permission-prompts \
    --disk-cache-size=104857600 --disable-quic --proxy-bypass-list=<-loopback> \
    --disable-background-networking --disable-component-update --disable-sync --disable-domain-reliability \
    --disable-client-side-phishing-detection --disable-field-trial-config --no-pings";

/// These call Chromium's maker, or hosts that nobody has asked for.
const FEATURES_OFF: &str = "AutofillServerCommunication,OptimizationHints,OptimizationGuideModelDownloading,\
    NetworkTimeServiceQuerying,MediaRouter,Translate,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,\
    PreconnectToSearch,AimEnabled,AimServerEligibilityEnabled,PasswordLeakDetection";

/// Services that have no switch are sent to a port that Chromium itself refuses to dial.
const REDIRECTED: [&str; 6] = [
    "--gaia-url",
    "--google-base-url",
    "--gcm-checkin-url",
    "--gcm-registration-url",
    "--gcm-mcs-endpoint",
    "--component-updater=url-source",
];
const NOWHERE: &str = "https://off.invalid:1/";

pub fn kind() -> Kind {
    Kind {
        runs: Runs::Host { role: Role::Browser, console: Console::Pipes, prepare: Some(prepare) },
        gives: Some(Gift::Tools),
        takes: &[Gift::Site, Gift::Ports],
        tools: Tools::Builtin(crate::tools::definitions()),
        ..Kind::named("browser")
    }
}

fn prepare(_: &mut Launch<'_>, plan: &mut Plan) -> Result<(), String> {
    plan.command.splice(0..0, ["/bin/sh", "-c", STARTER].map(String::from));
    plan.command.extend(FLAGS.split_whitespace().map(String::from));
    plan.command.extend(REDIRECTED.map(|flag| format!("{flag}={NOWHERE}")));
    plan.command.extend([
        format!("--disable-features={FEATURES_OFF}"),
        format!("--proxy-server=http://127.0.0.1:{PROXY_PORT}"),
        format!("--user-data-dir={HOME}/profile"),
        crate::address::BLANK.into(),
    ]);
    Ok(())
}

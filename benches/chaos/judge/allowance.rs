//! What an order allows to be done to a server. docs/chaos.md has the same as a table.

use super::{DRIVES, Image, Order, Role, Step, System};

/// Each system may be started once. `running` is what is known to run as the order comes.
pub fn starts(role: Role, step: &Step, running: Option<System>) -> Vec<System> {
    let (wish, cleans) = (step.after(), removes_a_disk_image(step) && !role.cleaned_drives().is_empty());
    let own = System::of(wish.image);
    let (agent, then) = match step.order {
        Order::Enrol(_) if role == Role::Adopted => (false, running.is_none().then_some(own)),
        // An agent that is up answers to the last host, not to this one.
        Order::Enrol(_) => return [System::Agent].into_iter().chain(wish.image.map(|_| own)).collect(),
        Order::Inspect => (true, None),
        Order::Provision(_) => (cleans || wish.has_disk_image(), Some(own)),
        // After cleaning, the agent stays up.
        Order::Deprovision => (cleans, (wish.online && !cleans).then_some(own)),
        Order::Power(online) => (false, online.then_some(own)),
        Order::Reboot => (false, Some(own)),
        Order::Delete => (cleans, None),
    };
    (agent && running != Some(System::Agent)).then_some(System::Agent).into_iter().chain(then).collect()
}

/// A drive is listed once for each time that it may be opened: to be cleaned, and to be written.
///
/// No fault earns another. The agent keeps its job and its open drives while the controller or the BMC is away.
pub fn openings(role: Role, step: &Step) -> Vec<&'static str> {
    let installs = installs_a_disk_image(step);
    // The cleaning that removes one image does for the next as well.
    let mut drives = if installs || removes_a_disk_image(step) { role.cleaned_drives().to_vec() } else { Vec::new() };
    drives.extend(installs.then_some(DRIVES[0]));
    drives
}

fn installs_a_disk_image(step: &Step) -> bool {
    matches!(step.order, Order::Enrol(_) | Order::Provision(Image::Disk | Image::OtherDisk))
        && step.after().has_disk_image()
}

fn removes_a_disk_image(step: &Step) -> bool {
    step.before.has_disk_image() && step.after().image != step.before.image
}

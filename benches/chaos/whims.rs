//! What users think of next.

use fastrand::Rng;

use crate::judge::{Image, Order, Role, Wish};

pub fn role(number: u32) -> Role {
    use Role::*;
    let roles = [Worker, CleansRootOnly, Worker, NeverCleans, Worker, LiveOnly, Worker, Adopted];
    roles[number as usize % roles.len()]
}

fn image(rng: &mut Rng, role: Role, other_than: Option<Image>) -> Image {
    let fits = |image: &Image| Some(*image) != other_than && (image.is_iso() || role != Role::LiveOnly);
    rng.choice(Image::ALL.into_iter().filter(fits).collect::<Vec<_>>()).unwrap()
}

pub fn enrolment(rng: &mut Rng, role: Role) -> Order {
    let online = role == Role::Adopted || rng.u8(..3) > 0;
    let image = (role != Role::Adopted && online && rng.bool()).then(|| image(rng, role, None));
    Order::Enrol(Wish { online, image })
}

/// For a host at rest.
pub fn order(rng: &mut Rng, role: Role, wish: Wish) -> Order {
    let (power, provision) = (Order::Power(!wish.online), Order::Provision(image(rng, role, wish.image)));
    let weighted = match (role, wish.image, wish.online) {
        (Role::Adopted, _, true) => vec![(Order::Reboot, 3), (power, 2), (Order::Delete, 1)],
        (Role::Adopted, _, false) => vec![(power, 4), (Order::Delete, 1)],
        (_, None, _) => vec![(provision, 6), (Order::Inspect, 2), (power, 1), (Order::Delete, 1)],
        (_, Some(_), true) => {
            vec![(Order::Reboot, 3), (provision, 2), (Order::Deprovision, 2), (power, 2), (Order::Delete, 2)]
        }
        (_, Some(_), false) => vec![(power, 3), (Order::Deprovision, 1), (Order::Delete, 1)],
    };
    let orders: Vec<_> = weighted.into_iter().flat_map(|(order, weight)| std::iter::repeat_n(order, weight)).collect();
    rng.choice(orders).unwrap()
}

/// An order that overtakes `last`. Only those are given whose end is the same however far `last` had got: a host that
/// is switched off while it is provisioned may rightly end with or without its image.
pub fn change_of_mind(rng: &mut Rng, role: Role, wish: Wish, last: Order) -> Option<Order> {
    let provision = (wish.online && role != Role::Adopted).then(|| Order::Provision(image(rng, role, wish.image)));
    let (deprovision, delete) = (wish.image.map(|_| Order::Deprovision), Some(Order::Delete));
    let power = Some(Order::Power(!wish.online));
    let options = match last {
        // Deleting a host that has not registered leaves its server as it is.
        Order::Enrol(_) | Order::Delete => return None,
        Order::Inspect | Order::Provision(_) | Order::Deprovision => [provision, deprovision, delete],
        Order::Reboot => [power, deprovision, delete],
        Order::Power(_) => [power, power, delete],
    };
    rng.choice(options).flatten()
}

/// What a copy asks for.
pub fn opposite(rng: &mut Rng, wish: Wish) -> Wish {
    let image = if wish.image == Some(Image::Disk) { Image::OtherDisk } else { Image::Disk };
    if wish.online && rng.bool() { Wish::default() } else { Wish { online: true, image: Some(image) } }
}

/// How a host names its server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Plain,
    AddressOnly,
    /// By a DNS name, and with no system path or MAC.
    Alias,
    /// The MAC, with the address of a spare server that nobody holds.
    MacOnly,
}

/// Until the holder has registered, only a match in their specs makes it sure to win.
pub fn spelling(rng: &mut Rng, registered: bool) -> Spelling {
    let all = [Spelling::Plain, Spelling::AddressOnly, Spelling::Alias, Spelling::MacOnly];
    all[rng.usize(..if registered { 4 } else { 2 })]
}

//! Real firmware, iPXE and dnsmasq with the files of `config/netboot`, on a bridge in a network namespace.

use std::{fs, fs::File, path::Path, process::Command};

use rackwright::lab::QemuSpec;

use super::rig::*;
use crate::support::*;

const CONTROLLER: &str = "198.18.0.1";
const CONTROLLER_V6: &str = "fd18::1";
const GREETING: &str = "STARTED-FROM-DISK";

#[test]
fn ipxe_under_uefi_through_a_proxy_beside_the_sites_dhcp() {
    in_turn(async {
        let mut site = Site::new("proxy.conf").await;
        site.start_own_dhcp().await;
        site.install("redfish", "UEFI").await;
        assert_eq!(boots(&site.bmc), ["network", "disk"]);
        assert!(site.log("proxy.conf").contains("snponly.efi to") && !site.log("proxy.conf").contains("DHCPACK"));
        assert!(site.log("own").contains("DHCPACK"));
    });
}

#[test]
fn ipxe_under_bios_through_the_full_server() {
    in_turn(async {
        let site = Site::new("server.conf").await;
        site.install("idrac-redfish", "legacy").await;
        site.is_sent_back_to_its_disk().await;
        assert_eq!(boots(&site.bmc), ["network", "disk", "network"]);
        assert!(!site.bmc.server(0).serial_log().contains("BdsDxe"), "only OVMF prints that");
    });
}

#[test]
fn uefi_http() {
    in_turn(async {
        let site = Site::new("server.conf").await;
        site.install("redfish-uefihttp", "UEFI").await;
        assert!(!site.log("server.conf").contains("snponly.efi to"));
        site.is_sent_back_to_its_disk().await;
        assert_eq!(boots(&site.bmc), ["http", "disk", "network"]);
    });
}

/// No IPv4 at all. The agent's VLAN comes from nmstate, and its other address from DHCPv6.
#[test]
fn ipxe_on_ipv6_alone_with_nmstate() {
    in_turn(async {
        let site = Site::new("server-ipv6.conf").await;
        let nmstate = format!(
            "interfaces:
             - {{name: lan, mac-address: '{}', ipv6: {{enabled: true, dhcp: true, autoconf: false}}}}
             - {{name: lan.7, type: vlan, vlan: {{base-iface: lan, id: 7}},
                 ipv6: {{enabled: true, address: [{{ip: 'fd18:7::55', prefix-length: 64}}]}}}}",
            mac(&site.bmc)
        );
        site.world.put_secret("net", json!({ "nmstate": nmstate })).await;
        let nics = site.install_with("redfish", json!({ "preprovisioningNetworkDataName": "net" })).await;
        let leased = |nic: &Value| text(&nic["ip"]).strip_prefix("fd18::").is_some_and(|rest| !rest.contains(':'));
        assert!(items(&nics).iter().any(leased) && nics.to_string().contains("fd18:7::55"), "{nics}");
    });
}

fn in_turn(test: impl Future<Output = ()>) {
    let _turn = tokio::runtime::Runtime::new().unwrap().block_on(turn());
    isolated(test);
}

struct Site {
    bmc: Bmc,
    dhcp: Vec<Process>,
    world: World,
}

impl Site {
    async fn new(config: &str) -> Self {
        let (controller, subnet) = if config.contains("ipv6") {
            (format!("[{CONTROLLER_V6}]"), format!("{CONTROLLER_V6}/64 nodad"))
        } else {
            (CONTROLLER.into(), format!("{CONTROLLER}/24"))
        };
        shell(&format!(
            "ip link add lan up type bridge; ip address add {subnet} dev lan
             ip tuntap add tap0 mode tap; ip link set tap0 master lan up"
        ));
        let mut world = World::stopped().await;
        let dir = world.dir.path().to_owned();
        make_image(&dir);

        let tftp = dir.join("tftp");
        fs::create_dir(&tftp).unwrap();
        for file in ["undionly.kpxe", "snponly.efi"] {
            fs::copy(Path::new("/usr/lib/ipxe").join(file), tftp.join(file)).expect("hack/vm-tools installs iPXE");
        }
        let adapted = |file: &str| {
            let shipped = fs::read_to_string(root().join("config/netboot").join(file)).unwrap();
            let ours = shipped
                .replace("192.0.2.2:", &format!("{controller}:"))
                .replace("192.0.2.", "198.18.0.")
                .replace("2001:db8::", "fd18::");
            ours.replace("eth1", "lan").replace("/srv/tftp", tftp.to_str().unwrap())
        };
        fs::write(tftp.join("boot.ipxe"), adapted("boot.ipxe")).unwrap();
        fs::write(dir.join(config), adapted(config)).unwrap();
        let dhcp = vec![dnsmasq(&mut Command::new(server_program("dnsmasq")), &dir, config)];

        let loopback = std::mem::replace(&mut world.loopback, format!("{controller}:0").parse().unwrap());
        let flags = ["--network-boot", "--http-listen", &format!("{controller}:8080")];
        world.start_serving(&root().join("target/ramdisk"), &flags);
        world.loopback = loopback;
        let qemu = QemuSpec { tap: Some("tap0".into()), ..QemuSpec::new(dir.join("vm")) };
        let drives = vec![DriveSpec::new(Bus::Sata, 48, "ROOT")];
        let bmc = world.server_with(1, |server| (server.qemu, server.drives) = (Some(qemu), drives)).await;
        Self { bmc, dhcp, world }
    }

    /// One that knows nothing of booting, on another machine.
    async fn start_own_dhcp(&mut self) {
        let dir = self.world.dir.path();
        fs::write(dir.join("own"), "port=0\ndhcp-range=198.18.0.100,198.18.0.200\n").unwrap();
        let plug_in = r#"ip link add own up type veth peer name uplink netns $PPID
                         ip address add 198.18.0.254/24 dev own; exec "$@""#;
        let mut command = Command::new("unshare");
        command.args(["--net", "sh", "-ec", plug_in, "sh"]).arg(server_program("dnsmasq"));
        self.dhcp.push(dnsmasq(&mut command, dir, "own"));
        eventually("the site's DHCP server", async || self.log("own").contains("IP range")).await;
        shell("ip link set uplink master lan up");
    }

    async fn install(&self, scheme: &str, mode: &str) {
        let nics = self.install_with(scheme, json!({ "bootMode": mode })).await;
        assert!(text(&nics[0]["ip"]).starts_with("198.18.0."), "{nics}");
    }

    /// Gives the NICs that the agent found.
    async fn install_with(&self, scheme: &str, changes: Value) -> Value {
        let address = at(&self.bmc.address(0).replace("redfish-virtualmedia", scheme));
        let changes = with(with(address, self.world.image("disk.raw")), changes);
        let host = self.world.create("host", with(spec(&self.bmc), changes)).await;
        let status = reaches(&host, "provisioned").await;
        self.has_greeted(1).await;
        disk::assert_holds(&self.bmc.server(0).disk(0), &self.world.dir.path().join("disk.raw"));
        status["hardware"]["nics"].clone()
    }

    /// As a server whose own boot order has the network first.
    async fn is_sent_back_to_its_disk(&self) {
        let boot = json!({ "Boot": { "BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Once" } });
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.patch(format!("http://{}/redfish/v1/Systems/1", self.bmc.addr()));
        request.basic_auth("admin", Some("password")).json(&boot).send().await.unwrap().error_for_status().unwrap();
        self.bmc.server(0).set_power(false);
        self.bmc.server(0).set_power(true);
        self.has_greeted(2).await;
        assert!(self.world.log().contains("sending a server to its disk"));
    }

    async fn has_greeted(&self, times: usize) {
        let greetings = || self.bmc.server(0).serial_log().matches(GREETING).count();
        eventually_within(SLOWLY, GREETING, async || greetings() >= times).await;
    }

    fn log(&self, config: &str) -> String {
        fs::read_to_string(self.world.dir.path().join(format!("{config}.log"))).unwrap_or_default()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = ["server.conf", "server-ipv6.conf", "proxy.conf", "own"].map(|config| self.log(config)).concat();
            eprintln!("dnsmasq:\n{logs}\nThe console:\n{}", self.bmc.server(0).serial_log());
        }
    }
}

fn shell(script: &str) {
    disk::run(Command::new("sh").args(["-ec", script]), "");
}

fn dnsmasq(command: &mut Command, dir: &Path, config: &str) -> Process {
    let log = File::create(dir.join(format!("{config}.log"))).unwrap();
    command.args(["--no-daemon", "--leasefile-ro", "--no-ping", "-C"]).arg(dir.join(config));
    Process(command.stderr(log).spawn().unwrap())
}

/// `disk.raw`, whose loaders for UEFI and for BIOS only greet the serial port.
fn make_image(dir: &Path) {
    shell(&format!(
        "cd '{}'; truncate --size 16M disk.raw
         printf 'label: gpt\\nstart=1MiB, size=14MiB, type=uefi\\n' | sfdisk disk.raw
         printf 'echo {GREETING}\\nsleep 3600\\n' >grub.cfg; mkdir -p EFI/BOOT
         grub-mkimage --format x86_64-efi --prefix / --config grub.cfg --output EFI/BOOT/BOOTX64.EFI echo sleep
         mformat -i disk.raw@@1M -T 28672 ::; mcopy -s -i disk.raw@@1M EFI ::",
        dir.display()
    ));
    let (choose_the_port, halt) = ([0xba, 0xf8, 0x03], [0xf4, 0xeb, 0xfd]);
    let send: Vec<u8> = GREETING.bytes().flat_map(|byte| [0xb0, byte, 0xee]).collect();
    disk::write(&dir.join("disk.raw"), 0, &[&choose_the_port[..], &send, &halt].concat());
}

use super::{
    Error, fingerprint,
    request::{self, Request},
};
use crate::fuzz;

#[test]
fn output() {
    let guid = " 44 45 4c 4c 35 00 10 34 80 50 c6 c0 4f 31 47 33\n";
    let samples = [
        format!(" 21 10 40\nend\n{guid}end\n|> RAKP 2 message indicates an error : other\n"),
        " 20\nend\nend\n|Unable to send RAW command (channel=0x0 netfn=0x6 cmd=0x37 rsp=0xc1): Invalid command\n"
            .into(),
    ];
    let is_fit = |error: Error| fuzz::assert_fit(&error.at("bmc.test:623").message, 400);
    fuzz::text(&samples, |input| {
        let (stdout, stderr) = input.split_once('|')?;
        is_fit(Error::of_session(stderr, false));
        let [status, guid] = request::replies(&[Request::ChassisStatus, Request::SystemGuid], stdout, stderr)?;
        assert!(stdout.matches("end").count() >= 2, "a script that was cut short passed for whole");
        let errors = [status.map(|status| request::power(&status)).err(), fingerprint(guid).err()];
        errors.into_iter().flatten().for_each(is_fit);
        Some(())
    });
}

"""A BMC by pyghmi, the library behind VirtualBMC, with no GUID. Arguments: IP, port, cipher suite.

pyghmi serves only suite 3. For 17, its own code is given SHA-256 in place of SHA-1, and refuses any other suite.
"""

import hashlib
import hmac
import sys
import types

from pyghmi.ipmi import bmc
from pyghmi.ipmi.private import constants, serversession


class Suite17(serversession.ServerSession):
    def create_open_session_response(self, request):
        response = super().create_open_session_response(request)
        self.currhashlen = 16
        if (request[12], request[20], request[28]) != (3, 4, 1):
            response[1] = 0x11  # no matching cipher suite
        response[16], response[24] = 3, 4
        return response

    def send_payload(self, payload=(), payload_type=None, **rest):
        if payload_type == constants.payload_types["rakp4"]:
            proof = hmac.digest(self.sik, self.Rm + self.managedsessionid + self.uuiddata, "sha256")
            payload = payload[:8] + proof[:16]
        super().send_payload(payload, payload_type, **rest)


class Server(bmc.Bmc):
    power = "off"

    def get_power_state(self):
        return self.power

    def power_on(self):
        self.power = "on"

    def power_off(self):
        self.power = "off"

    power_shutdown = power_off


ip, port, suite = sys.argv[1:]
if suite == "17":
    serversession.hashlib = types.SimpleNamespace(sha1=hashlib.sha256)
    serversession.ServerSession = Suite17
Server({"admin": "password"}, port=int(port), address=ip).listen()

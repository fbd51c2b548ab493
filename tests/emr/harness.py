"""EMR on loopback: moto, plus what it leaves out.

Moto keeps records and runs nothing. This adds the running of each submitted job, client tokens,
CancelSteps, AWS's limits and quota, and faults on demand.
"""

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass

from moto.core import DEFAULT_ACCOUNT_ID as ACCOUNT
from moto.emr.models import emr_backends
from moto.emrserverless.models import emrserverless_backends
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.emr import limits
from tests.emr.nodes import Execution
from tests.emr.s3 import RealS3

REGION = "eu-west-1"
SUBMITS = ("RunJobFlow", "AddJobFlowSteps", "StartJobRun")
TEMPLATE_APPLICATION = {
    "maximumCapacity": {"cpu": "16 vCPU", "memory": "80 GB"},
    "schedulerConfiguration": {"maxConcurrentRuns": 2},
}
APIS = {"ElasticMapReduce": "emr", "ServiceQuotasV20190624": "service-quotas"}
SERVERLESS_ROUTES = {
    "POST /applications/\\w+/jobruns": "StartJobRun",
    "GET /applications/\\w+/jobruns": "ListJobRuns",
    "GET /applications/\\w+/jobruns/\\w+": "GetJobRun",
    "DELETE /applications/\\w+/jobruns/\\w+": "CancelJobRun",
    "GET /applications/\\w+": "GetApplication",
}


@dataclass
class Call:
    operation: str
    body: dict
    access_key: str


class Emr:
    def __init__(self):
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._lock = threading.RLock()
        self._server = make_server("127.0.0.1", 0, self._serve, True, request_handler=_Quiet)
        self.endpoint = f"http://127.0.0.1:{self._server.port}"
        self.ec2 = emr_backends[ACCOUNT]["us-east-1"]  # Where moto's server keeps all clusters.
        self.serverless = emrserverless_backends[ACCOUNT][REGION]
        self.jobs: dict[str, Execution] = {}
        self.reset(None)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self, node):
        for job in self.jobs.values():
            job.destroy()
            job.wait()
        self.ec2.clusters.clear()
        self.quota = limits.NEW_ACCOUNT_VCPUS
        self.application = TEMPLATE_APPLICATION
        """What moto does not keep of a Serverless application."""
        self.node, self.s3 = node, RealS3(self._moto)
        self.jobs, self.calls, self.violations, self._tokens = {}, [], [], {}
        self._vcpus = {}
        self.faults = Counter()
        """How many more times each (fault, operation) strikes: throttle, fail, lose or ignore."""

    def close(self):
        self.reset(None)
        self._server.shutdown()

    def sent(self, *operations):
        return [call.body for call in self.calls if call.operation in operations]

    def alive(self):
        return [job_id for job_id, job in self.jobs.items() if job.alive]

    @Request.application
    def _serve(self, request):
        api, operation = _operation(request)
        if not operation:
            return self.s3
        body = json.loads(request.get_data() or "{}")
        key = re.search(r"Credential=(\w+)", request.headers["Authorization"])[1]
        with self._lock:
            self.calls.append(Call(operation, body, key))
            if found := limits.violations(api, operation, body):
                self.violations += found
                return _error("ValidationException", 400, found[0])
            if self._strikes("throttle", operation):
                return _error("ThrottlingException", 400, "Rate exceeded")
            if self._strikes("fail", operation):
                return _error("AccessDeniedException", 403, "Not authorized")
            if self._strikes("ignore", operation):
                return _reply({})
            reply = getattr(self, f"_{operation}", self._ask_moto)(request, body)
            lost = self._strikes("lose", operation)
            return _error("InternalServerError", 500, "Reply lost") if lost else reply

    def _strikes(self, fault, operation):
        self.faults[fault, operation] -= (struck := self.faults[fault, operation] > 0)
        return struck

    def _ask_moto(self, request, body=None):
        again = Request.from_values(
            path=request.path,
            base_url=self.endpoint,
            query_string=request.query_string.decode(),
            method=request.method,
            headers=[header for header in request.headers if header[0] != "Content-Length"],
            data=json.dumps(body) if body else request.get_data(),
        )
        return Response.from_app(self._moto, again.environ, buffered=True)

    def _RunJobFlow(self, request, body):
        # Instance groups would load moto's whole EC2.
        instances = {k: v for k, v in body["Instances"].items() if k != "InstanceGroups"}
        reply = self._ask_moto(request, body | {"Instances": instances})
        cluster = self.ec2.clusters[json.loads(reply.data)["JobFlowId"]]
        if not body.get("Steps"):
            return reply
        (step,) = cluster.steps

        def ended(job):
            _end_step(step, job)
            if job.cancelled:
                cluster.state = "TERMINATED"
            elif job.code and step.action_on_failure == "TERMINATE_CLUSTER":
                cluster.state = "TERMINATED_WITH_ERRORS"
            else:
                stays = body["Instances"].get("KeepJobFlowAliveWhenNoSteps")
                cluster.state = "WAITING" if stays else "TERMINATED"

        self.jobs[cluster.id] = self.node.run_step(step.args, ended)
        return reply

    def _TerminateJobFlows(self, request, body):
        for cluster_id in body["JobFlowIds"]:
            if cluster_id not in self.jobs:
                return self._ask_moto(request)
            if self.jobs[cluster_id].alive:
                self.ec2.clusters[cluster_id].state = "TERMINATING"
                self.jobs[cluster_id].destroy()
        return _reply({})

    def _AddJobFlowSteps(self, request, body):
        steps = self.ec2.clusters[body["JobFlowId"]].steps
        if sum(step.state in ("PENDING", "RUNNING") for step in steps) >= limits.ACTIVE_STEPS:
            return _error("ValidationException", 400, "Too many active steps")
        reply = self._ask_moto(request)
        step = steps[-1]
        step.state = "RUNNING"
        self.jobs[step.id] = self.node.run_step(step.args, lambda job: _end_step(step, job))
        return reply

    def _CancelSteps(self, _request, body):
        for step in self.ec2.clusters[body["ClusterId"]].steps:
            if step.id in body["StepIds"] and step.state == "RUNNING":
                step.state = "CANCEL_PENDING"
                self.jobs[step.id].interrupt()
        return _reply({})

    def _StartJobRun(self, request, body):
        if body["clientToken"] not in self._tokens:
            reply = json.loads(self._ask_moto(request).data)
            run = self.serverless.get_job_run(reply["applicationId"], reply["jobRunId"])
            run.state = "RUNNING"

            def ended(job):
                run.state_details = job.last_line[:256] if job.code else None
                run.state = "CANCELLED" if job.cancelled else "FAILED" if job.code else "SUCCESS"

            # A job is not queued for want of capacity: it fails.
            self._vcpus[run.id] = limits.most_used(body)[0]
            if sum(self._vcpus.get(id, 0) for id in [run.id, *self.alive()]) > self.quota:
                run.state, run.state_details = "FAILED", "ServiceQuotaExceededException"
            else:
                self.jobs[run.id] = self.node.run_serverless(body, ended)
            self._tokens[body["clientToken"]] = reply
        return _reply(self._tokens[body["clientToken"]])

    def _GetApplication(self, request, _body):
        reply = self._ask_moto(request)
        if reply.status_code != 200:
            return reply
        return _reply({"application": json.loads(reply.data)["application"] | self.application})

    def _GetServiceQuota(self, _request, body):
        if self.quota == limits.NEW_ACCOUNT_VCPUS:  # Only a changed quota is sure to be found.
            return _error("NoSuchResourceException", 400, "No such quota")
        return self._GetAWSDefaultServiceQuota(_request, body)

    def _GetAWSDefaultServiceQuota(self, _request, body):
        assert body == {"ServiceCode": "emr-serverless", "QuotaCode": "L-D05C8A75"}
        return _reply({"Quota": {"Value": self.quota}})

    def _CancelJobRun(self, request, _body):
        _, _, application_id, _, run_id = request.path.split("/")
        run = self.serverless.get_job_run(application_id, run_id)
        if run.state != "RUNNING":
            return _error("ValidationException", 400, "Job run is not in a cancellable state")
        run.state = "CANCELLING"
        self.jobs[run_id].destroy()
        return _reply({"applicationId": application_id, "jobRunId": run_id})

    def _ListJobRuns(self, request, _body):
        # Moto answers 404 for an application that has run nothing yet; AWS gives an empty list.
        self.serverless.job_runs.setdefault(request.path.split("/")[2], [])
        return self._ask_moto(request)


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


def _end_step(step, job):
    step.last_state_change_reason = job.last_line if job.code else None
    step.state = "CANCELLED" if job.cancelled else "FAILED" if job.code else "COMPLETED"


def _operation(request):
    service, _, operation = request.headers.get("X-Amz-Target", "").partition(".")
    if service in APIS:
        return APIS[service], operation
    route = f"{request.method} {request.path}"
    found = (name for pattern, name in SERVERLESS_ROUTES.items() if re.fullmatch(pattern, route))
    return "emr-serverless", next(found, None)


def _reply(body, status=200, headers=None):
    return Response(json.dumps(body), status, headers, content_type="application/json")


def _error(code, status, message):
    return _reply({"__type": code, "message": message}, status, {"x-amzn-ErrorType": code})

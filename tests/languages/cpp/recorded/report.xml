<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="2"
	disabled="1"
	skipped="2"
	hostname=""
	time="1"
	timestamp="2026-12-25T14:24:42"
	>
	<testcase name="small" classname="small" time="0.002902" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="unlinked" classname="unlinked" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: /repo/build/tests/unlinked</system-out>
	</testcase>
	<testcase name="typo" classname="typo" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: /repo/build/tests/typo</system-out>
	</testcase>
	<testcase name="hangs (a)" classname="hangs (a)" time="1.00402" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="coloured" classname="coloured" time="0.00250562" status="fail">
		<failure message=""/>
		<system-out>[NON-XML-CHAR-0x1B][31mred[NON-XML-CHAR-0x1B][0m
</system-out>
	</testcase>
	<testcase name="off" classname="off" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
</testsuite>

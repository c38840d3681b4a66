<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/home/repo/tests" tests="6" assertions="3" errors="1" warnings="0" failures="1" skipped="2" time="0.011732">
    <testsuite name="Shop\Tests\HeirTest" file="/home/repo/tests/HeirTest.php" tests="2" assertions="1" errors="0" warnings="0" failures="0" skipped="1" time="0.009308">
      <testsuite name="Shop\Tests\HeirTest::testAdds" tests="1" assertions="1" errors="0" warnings="0" failures="0" skipped="0" time="0.006489">
        <testcase name="testAdds with data set #0" class="Shop\Tests\HeirTest" classname="Shop.Tests.HeirTest" file="/home/repo/tests/HeirTest.php" line="6" assertions="1" time="0.006489"/>
      </testsuite>
      <testcase name="testWaits" class="Shop\Tests\HeirTest" classname="Shop.Tests.HeirTest" file="/home/repo/tests/HeirTest.php" line="7" assertions="0" time="0.002819">
        <skipped/>
      </testcase>
    </testsuite>
    <testsuite name="Shop\Tests\NewTest" file="/home/repo/tests/NewTest.php" tests="1" assertions="0" errors="1" warnings="0" failures="0" skipped="0" time="0.001838">
      <testsuite name="Shop\Tests\NewTest::testTwice" tests="1" assertions="0" errors="1" warnings="0" failures="0" skipped="0" time="0.001838">
        <testcase name="Error" assertions="0" time="0.001838">
          <error type="PHPUnit\Framework\Error">Error
The data provider specified for Shop\Tests\NewTest::testTwice is invalid.
Error: Class "Shop\Twice" not found
/home/repo/tests/NewTest.php:3
/usr/bin/phpunit:82

/usr/bin/phpunit:82</error>
        </testcase>
      </testsuite>
    </testsuite>
    <testsuite name="Shop\Tests\SumTest" file="/home/repo/tests/SumTest.php" tests="3" assertions="2" errors="0" warnings="0" failures="1" skipped="1" time="0.000586">
      <testsuite name="Shop\Tests\SumTest::testAdds" tests="2" assertions="2" errors="0" warnings="0" failures="1" skipped="0" time="0.000533">
        <testcase name="testAdds with data set #0" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" file="/home/repo/tests/SumTest.php" line="6" assertions="1" time="0.000068"/>
        <testcase name="testAdds with data set &quot;negative&quot;" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" file="/home/repo/tests/SumTest.php" line="6" assertions="1" time="0.000465">
          <failure type="PHPUnit\Framework\ExpectationFailedException">Shop\Tests\SumTest::testAdds with data set "negative" (-1, 1)
Failed asserting that 3 is identical to 1.

/home/repo/tests/SumTest.php:6
/usr/bin/phpunit:82</failure>
        </testcase>
      </testsuite>
      <testcase name="testWaits" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" file="/home/repo/tests/SumTest.php" line="7" assertions="0" time="0.000053">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>

import unittest

from junitparser import Error, Failure, JUnitXml
from sweeps import MARKUP, Sweeps


class JUnit(Sweeps):
    def suite_of(self, *arguments, code):
        self.runbench(*arguments, "-o", "junit.xml", code=code)
        (suite,) = JUnitXml.fromfile(str(self.root / "junit.xml"))
        stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
        suite.update_statistics()
        self.assertEqual(stated, (suite.tests, suite.failures, suite.errors, suite.skipped))
        return suite

    def test_a_failed_case_is_an_error_with_its_cause(self):
        suite = self.suite_of("report", "new", code=3)
        self.assertEqual((suite.tests, suite.failures, suite.errors), (6, 0, 1))
        (error,) = [result for case in suite for result in case.result]
        self.assertIsInstance(error, Error)
        self.assertIn(MARKUP, error.message)
        self.assertIn("train.log:11\nrerun: new/runs/", error.text)
        self.assertTrue(any("<img src=x" in case.name for case in suite))

    def test_a_regression_is_a_failure(self):
        suite = self.suite_of("compare", "old", "new", code=3)
        self.assertEqual((suite.tests, suite.failures, suite.errors), (6, 2, 1))
        (failure,) = next(case for case in suite if case.name == "name=a,threads=1").result
        self.assertIsInstance(failure, Failure)
        self.assertIn("throughput -20.0%", failure.message)
        self.assertIn("loss differs from step 6", failure.message)

    def test_a_known_failure_is_skipped(self):
        suite = self.suite_of("compare", "new", "new", code=0)
        self.assertEqual((suite.failures, suite.errors, suite.skipped), (0, 0, 1))

    def test_judging_nothing_is_not_green(self):
        only_the_failure = ("--only", "name=b", "--only", "threads=2")
        suite = self.suite_of("compare", "new", "new", *only_the_failure, code=3)
        self.assertEqual(suite.errors, 1)


if __name__ == "__main__":
    unittest.main()

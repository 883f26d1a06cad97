// Package vmtest tests the host side on a machine with its own kernel. Run it with make vm-test.
package vmtest

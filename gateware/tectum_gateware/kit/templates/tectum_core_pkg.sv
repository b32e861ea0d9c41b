// The registers and words of tectum_core.v. tectum_core.md has the timing.
package tectum_core_pkg;
@parameters@

@structs@endpackage

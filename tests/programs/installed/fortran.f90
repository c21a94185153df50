program fortran
  use assay
  implicit none
  call assay_begin("in_fortran")
  call assay_end("in_fortran")
end program

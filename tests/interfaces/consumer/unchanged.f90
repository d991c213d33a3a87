! A program that knows nothing of tile.
program unchanged
    implicit none
    double precision :: a(2, 2) = reshape([4, 2, 2, 10], [2, 2])
    integer :: info
    external :: dpotrf
    call dpotrf('L', 2, a, 2, info)
    if (info /= 0 .or. abs(a(2, 2) - 3) > 1d-15) error stop 'wrong factor'
end program

! Solves with arrays that OpenACC or OpenMP keeps on the GPU. Build it with -fopenacc or with -fopenmp.
! With neither, or with no GPU, the arrays stay on the host, where the calls that wait work too.
program device_arrays
    use, intrinsic :: iso_c_binding, only: c_int, c_intptr_t
    use tile
    implicit none
    integer, parameter :: n = 2000
    integer(c_intptr_t), parameter :: default_stream = 0
    double precision, save :: a(n, n), b(n)
    integer(c_int) :: pivot(1)
    integer :: i, j

    pivot = 0
    !$acc data create(a) copyout(b) copy(pivot)
    !$omp target data map(alloc: a) map(from: b) map(tofrom: pivot)

    !$acc parallel loop collapse(2)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
        do i = 1, n
            a(i, j) = 0.9d0**abs(i - j)
            if (j == 1) b(i) = a(i, j)
        end do
    end do

    ! Within these regions the names stand for the copies on the GPU.
    !$acc host_data use_device(a, b, pivot)
    !$omp target data use_device_addr(a, b, pivot)
    call solve(a, b, pivot(1))
    !$omp end target data
    !$acc end host_data

    !$omp end target data
    !$acc end data
    if (pivot(1) /= 0 .or. abs(b(1) - 1) + maxval(abs(b(2:))) > 1d-12) error stop 'a wrong solution'
    print '(a, f5.3, a, f5.3, a)', 'x = (', b(1), ', ', abs(b(2)), ', ...)'
contains
    subroutine solve(a, b, pivot)
        double precision, intent(inout) :: a(n, n), b(n)
        integer(c_int), intent(inout) :: pivot
        character(200) :: line
        integer :: info

        ! The first call returns at once, or refuses argument 3 if that is on the host.
        call tile_potrf_async('L', n, a, n, pivot, default_stream, info)
        if (info == -3) call tile_potrf('L', n, a, n, info)
        ! This one comes after the default stream, and waits.
        if (info == 0) call tile_potrs('L', n, 1, a, n, b, n, info)
        if (info /= 0) then
            call tile_error_message(line)
            error stop trim(line)
        end if
        call tile_last_run(line)
        print '(a)', trim(line)
    end subroutine
end program
